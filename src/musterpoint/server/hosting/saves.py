"""A saved drill as one piece of text, which any client can hold without reading it."""

import base64
import zlib
from contextlib import suppress
from pathlib import Path

from pydantic_core import from_json, to_json

from musterpoint.awareness.agents.agent import HISTORY
from musterpoint.awareness.site import site_from
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.common.settings import Table
from musterpoint.drill.hosting.hosted import HostedDrill
from musterpoint.drill.hosting.saved import saved_table
from musterpoint.server.catalogue import Catalogue
from musterpoint.server.protocol.errors import Refusal, check_values

_FIELD = "saved"
_TOO_LARGE = (
    f"a saved drill may hold up to {limits.SERVER_SAVED_EVENTS:,} events "
    f"and {limits.SERVER_UPLOAD_BYTES >> 20} MiB"
)


def save(drill: HostedDrill) -> str:
    if drill.logged <= limits.SERVER_SAVED_EVENTS:
        data = to_json(drill.to_data())
        check_values(data, limits.SERVER_SAVED_VALUES)
        if len(data) <= limits.SERVER_UPLOAD_BYTES:
            return base64.b64encode(zlib.compress(data, 3)).decode()
    raise LimitError(f"{_TOO_LARGE}; this one's log can still be fetched")


def restore(text: str, catalogue: Catalogue, log: Path) -> HostedDrill:
    file = saved_table(_unpacked(text), _FIELD)
    _check_size(file)
    _check_offered(file.table("crew"), catalogue)
    return HostedDrill.from_data(file.data, log, _FIELD)


def _unpacked(text: str) -> object:
    unpacker = zlib.decompressobj()
    with suppress(ValueError, zlib.error):
        data = unpacker.decompress(base64.b64decode(text), limits.SERVER_UPLOAD_BYTES + 1)
        if len(data) > limits.SERVER_UPLOAD_BYTES:
            raise Refusal("limit", _TOO_LARGE, _FIELD)
        check_values(data, limits.SERVER_SAVED_VALUES)
        if unpacker.eof:
            return from_json(data)
    raise InputError("this is not the whole text that save gave", _FIELD)


def _check_size(file: Table) -> None:
    def length(table: Table, key: str) -> int:
        return len(value) if isinstance(value := table.raw(key), list) else 1

    crew = file.table("crew")
    agents = length(crew, "agents")
    if agents + length(file, "trainees") > limits.SERVER_PEOPLE:
        raise LimitError(f"a drill may have up to {limits.SERVER_PEOPLE:,} people", _FIELD)
    if length(file, "events") > limits.SERVER_SAVED_EVENTS:
        raise LimitError(_TOO_LARGE, _FIELD)
    if length(crew, "thoughts") > agents * (HISTORY + 1):
        raise crew.error("there are more of these than its agents can hold", "thoughts")


def _check_offered(crew: Table, catalogue: Catalogue) -> None:
    """A site or rules that the server does not offer could cost any amount."""
    if site_from(crew.table("site")) not in catalogue.sites.values():
        raise crew.error("this server does not offer it; the operator can use --site", "site")
    profiles, rules = crew.tables("profiles"), [one.rules for one in catalogue.profiles.values()]
    # Each profile may have learned its alarms here, or on any site.
    most = len(catalogue.profiles) * (len(catalogue.sites) + 1)
    if len(profiles) > most or any(one.raw("rules", None) not in rules for one in profiles):
        raise crew.error("this server does not offer them; see --profile", "profiles")
