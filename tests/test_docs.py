"""The manual's examples run, its links lead somewhere, and it lists every limit."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from musterpoint.common import limits

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name(page):
    return page.name


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=name)
def test_examples_run(page, tmp_path):
    """A page's blocks run in order, as one script."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shell = "__import__('subprocess').run(['bash', '-euo', 'pipefail', '-c', {!r}], check=True)\n"
    blocks = BLOCK.findall(page.read_text())
    script = "".join(code if kind == "python" else shell.format(code) for kind, code in blocks)
    (tmp_path / "page.py").write_text(script)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = {**os.environ, "PATH": path, "HOME": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-1000:] + done.stderr[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    assert [p.name for p in PAGES[1:] if f"docs/{p.name}" not in PAGES[0].read_text()] == []


def test_every_limit_is_stated():
    text = (ROOT / "docs" / "limits.md").read_text()
    for key in filter(str.isupper, vars(limits)):
        value = getattr(limits, key)
        stated = f"{value >> 20:,} MiB" if key.endswith("BYTES") and value >> 20 else f"{value:,}"
        assert f"| {stated} | `{key}` |" in text
