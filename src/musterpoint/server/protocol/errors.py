"""Every failure as one structured reply."""

import logging
import re

from pydantic import ValidationError
from pydantic_core import to_json

from musterpoint.common.errors import InputError, LimitError
from musterpoint.drill.hosting.journal import StorageError
from musterpoint.server.protocol.replies import Failure

STATUS = {
    "bad_message": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "wrong_method": 405,
    "conflict": 409,
    "forgotten": 409,
    "closed": 410,
    "limit": 413,
    "busy": 429,
    "internal": 500,
    "storage": 507,
}
_LONGEST = 1000
_MOST_FAULTS = 1000
# Where Pydantic's own words speak of Python.
_WORDING = {"model_type": "expected a JSON object", "extra_forbidden": "there is no such field"}


class Refusal(Exception):
    def __init__(self, code: str, message: str, field: str = "") -> None:
        super().__init__(code, message, field)
        self.code, self.message, self.field = code, message[:_LONGEST], field[:_LONGEST]

    def reply(self, drill: str = "", seq: int = 0) -> bytes:
        reply: Failure = {
            "type": "error",
            "drill": drill,
            "seq": seq,
            "error": {"code": self.code, "message": self.message, "field": self.field},
        }
        return to_json(reply)


def too_large(most: int) -> Refusal:
    return Refusal("limit", f"this is larger than the limit of {most / 2**20:g} MiB")


def check_values(json: bytes, most: int) -> None:
    """Parsing holds up every thread, so JSON of too many parts is refused before it."""
    if len(json) > most and sum(map(json.count, (b",", b"[", b"{"))) > most:
        raise Refusal("limit", f"this has more than the limit of {most:,} values")


def refusal(error: Exception) -> Refusal:
    """What to tell the client. A fault of our own goes to the operator's terminal instead."""
    if isinstance(error, Refusal):
        return error
    if isinstance(error, ValidationError):
        return _invalid(error)
    if isinstance(error, StorageError):
        return Refusal("storage", str(error))
    if isinstance(error, InputError):
        code = "limit" if isinstance(error, LimitError) else "bad_message"
        place = re.match(r"(time|saved|(?:stimuli|events|conditions)\[\d+\]): ", str(error))
        return Refusal(code, str(error), place[1] if place else "")
    if isinstance(error, MemoryError):
        return Refusal("limit", "this needs more memory than the server has free")
    logging.getLogger("musterpoint.server").error("A request failed", exc_info=error)
    return Refusal("internal", "the server failed; its terminal has the details")


def _invalid(error: ValidationError) -> Refusal:
    if error.error_count() > _MOST_FAULTS:
        return Refusal("bad_message", f"this has {error.error_count():,} unknown fields")
    first = error.errors(include_url=False, include_context=False, include_input=False)[0]
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
    field = "".join(parts).removeprefix(".")[:200]
    code = "limit" if first["type"] == "too_long" else "bad_message"
    return Refusal(code, f"{field}: {_WORDING.get(first['type'], first['msg'])}", field)
