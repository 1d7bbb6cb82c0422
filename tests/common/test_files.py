"""A failed write leaves the earlier file whole."""

import signal
import subprocess
import sys

import pytest

from musterpoint.common.errors import InputError, LimitError
from musterpoint.common.files import check_format, read_text, replacing, write_text


@pytest.fixture
def earlier(tmp_path):
    path = tmp_path / "result.txt"
    path.write_text("earlier")
    return path


def python(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_kill_during_a_write(earlier):
    script = """
import os, sys
from musterpoint.common.files import replacing
with replacing(sys.argv[1]) as scratch:
    scratch.write_text("half")
    os.kill(os.getpid(), 9)
"""
    assert python(script, earlier).returncode == -signal.SIGKILL
    assert earlier.read_text() == "earlier"


def test_no_room_for_a_write(earlier):
    script = """
import resource, sys
from musterpoint.common.files import write_text
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
write_text(sys.argv[1], "x" * 1000)
"""
    assert f"InputError: {earlier}: cannot write it" in python(script, earlier).stderr
    assert earlier.read_text() == "earlier" and list(earlier.parent.iterdir()) == [earlier]


def test_errors_name_the_file_and_not_its_scratch_copy(earlier):
    with pytest.raises(InputError, match=r"result\.txt: too large"), replacing(earlier) as scratch:
        raise InputError("too large", str(scratch))


def test_a_rewrite_keeps_links_and_permissions(earlier):
    earlier.chmod(0o600)
    link = earlier.with_name("link")
    link.symlink_to(earlier)
    write_text(link, "later")
    assert link.is_symlink() and earlier.read_text() == "later"
    assert earlier.stat().st_mode & 0o777 == 0o600
    with pytest.raises(InputError, match="also an input"):
        write_text(link, "again", [earlier])


def test_unreadable_files_name_the_cause(earlier):
    with pytest.raises(LimitError, match="larger than the limit"):
        read_text(earlier, most=3)
    earlier.write_bytes(b"fine\ncaf\xe9")
    with pytest.raises(InputError, match=r"result\.txt:2: this is not UTF-8"):
        read_text(earlier)
    with pytest.raises(InputError, match="upgrade Musterpoint"):
        check_format(2, 1, "profile.toml")


def test_workers_do_not_rerun_the_callers_script(tmp_path):
    script = tmp_path / "unguarded.py"
    script.write_text("""
from musterpoint.common.workers import executor, run_all
with executor() as pool:
    print(list(run_all(pool, abs, [-1, -2, -3])))
""")
    assert subprocess.check_output([sys.executable, script], text=True) == "[1, 2, 3]\n"
