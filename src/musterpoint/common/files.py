"""Reading text, and writing files so that a failure leaves the earlier one whole."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError, Place

PathLike = str | os.PathLike[str]

_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/")


def decode(data: bytes, source: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        place = Place(source, data.count(b"\n", 0, error.start) + 1)
        raise InputError("this is not UTF-8 text; save the file as UTF-8", place) from None


def read_bytes(path: PathLike, most: int = limits.FILE_BYTES) -> bytes:
    try:
        with open(path, "rb") as file:
            # A pipe reports no size, so the read is bounded too.
            too_large = os.fstat(file.fileno()).st_size > most
            data = bytearray()
            while not too_large and (block := file.read(1 << 22)):
                data += block
                too_large = len(data) > most
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", os.fspath(path)) from None
    if too_large:
        raise LimitError(f"larger than the limit of {most / 2**20:,.0f} MiB", os.fspath(path))
    return bytes(data)


def read_text(path: PathLike, most: int = limits.FILE_BYTES) -> str:
    return decode(read_bytes(path, most), os.fspath(path))


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse an output that cannot be written or is an input. Call it before long work."""
    target = Path(path)
    if target.is_dir():
        raise InputError("this is a folder; name a file to write", str(target))
    if not target.parent.is_dir():
        raise InputError(f"cannot write it: there is no folder {target.parent}", str(target))
    if target.is_file() and any(Path(p).exists() and target.samefile(p) for p in inputs):
        raise InputError("this is also an input; write to another file", str(target))


@contextmanager
def replacing(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has succeeded."""
    check_output(path, inputs)
    target = Path(path)
    try:
        if str(target).startswith(_STREAMS) or (target.exists() and not target.is_file()):
            # A device or pipe, such as /dev/stdout, must not be replaced by a file.
            yield target
            return
        target = target.resolve()
        scratch = target.with_name(f".{os.urandom(6).hex()}.partial{target.suffix}")
        try:
            scratch.touch(exist_ok=False)
            if target.exists():
                scratch.chmod(stat.S_IMODE(target.stat().st_mode))
            yield scratch
            with open(scratch, "rb+") as file:
                os.fsync(file.fileno())
            scratch.replace(target)
        except InputError as error:
            # A writer that was handed the scratch path must not show it to the user.
            error.args = (str(error).replace(str(scratch), os.fspath(path)),)
            raise
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write it: {error.strerror or error}", os.fspath(path)) from None


def write_text(path: PathLike, text: str, inputs: Iterable[PathLike] = ()) -> None:
    with replacing(path, inputs) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def check_format(found: object, newest: int, source: str) -> None:
    """Refuse a stored file whose format version this release cannot read."""
    if type(found) is not int or found < 1:
        raise InputError(f"the format version must be a whole number, such as {newest}", source)
    if found > newest:
        raise InputError(
            f"this file has format {found} and this release reads up to format {newest}; "
            "upgrade Musterpoint",
            source,
        )
