"""A saved drill as one piece of text, which any client can hold without reading it."""

import base64
import zlib
from pathlib import Path

from pydantic_core import from_json, to_json

from musterpoint.awareness.site import site_from
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.drill.hosting.hosted import HostedDrill, saved_table
from musterpoint.server.catalogue import Catalogue
from musterpoint.server.protocol.errors import check_values

_FIELD = "saved"
_MOST = f"{limits.SERVER_SAVED_EVENTS:,} events and {limits.SERVER_UPLOAD_BYTES >> 20} MiB"


def save(drill: HostedDrill) -> str:
    if drill.logged <= limits.SERVER_SAVED_EVENTS:
        data = to_json(drill.to_data())
        check_values(data, limits.SERVER_SAVED_VALUES)
        if len(data) <= limits.SERVER_UPLOAD_BYTES:
            return base64.b64encode(zlib.compress(data, 3)).decode()
    raise LimitError(f"a saved drill may hold up to {_MOST}; this one's log can still be fetched")


def restore(text: str, catalogue: Catalogue, log: Path) -> HostedDrill:
    """Refuses a site or rules that the server does not offer: they could cost any amount."""
    try:
        unpacker = zlib.decompressobj()
        packed = unpacker.decompress(base64.b64decode(text), limits.SERVER_UPLOAD_BYTES + 1)
        check_values(packed, limits.SERVER_SAVED_VALUES)
        data = from_json(packed) if unpacker.eof else None
    except (ValueError, zlib.error):
        packed, data = b"", None
    if len(packed) > limits.SERVER_UPLOAD_BYTES:
        raise LimitError(f"a saved drill may hold up to {_MOST}", _FIELD)
    if data is None:
        raise InputError("this is not the whole text that save gave", _FIELD)
    file = saved_table(data, _FIELD)
    crew = file.table("crew")
    lists = [crew.raw("agents"), file.raw("trainees"), file.raw("events"), crew.raw("thoughts")]
    agents, trainees, events, thoughts = (len(v) if isinstance(v, list) else 1 for v in lists)
    if agents + trainees > limits.SERVER_PEOPLE or events > limits.SERVER_SAVED_EVENTS:
        raise LimitError(f"the limits are {limits.SERVER_PEOPLE:,} people, {_MOST}", _FIELD)
    if thoughts > (agents + 1) * 10:
        raise crew.error("there are more of these than its agents can hold", "thoughts")
    if site_from(crew.table("site")) not in catalogue.sites.values():
        raise crew.error("this server does not offer it; the operator can use --site", "site")
    profiles, offered = crew.tables("profiles"), catalogue.profiles.values()
    if len(profiles) > len(offered) * (len(catalogue.sites) + 1) or any(
        one.raw("rules", None) not in [profile.rules for profile in offered] for one in profiles
    ):
        raise crew.error("this server does not offer them; see --profile", "profiles")
    return HostedDrill.from_data(data, log, _FIELD)
