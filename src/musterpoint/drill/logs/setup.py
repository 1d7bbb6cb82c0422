"""The `setup` rows, with which a log names its own site and deck.

Each holds `key: value`, or one JSON object small enough for a spreadsheet's cell. They may come
in any order.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from musterpoint.awareness.site import SITES, Site, SiteLike, load_site, site_from
from musterpoint.common.errors import InputError
from musterpoint.common.settings import Table
from musterpoint.drill.deck import DECK_KEYS, Deck, deck_from
from musterpoint.drill.logs.events import RECORDS
from musterpoint.drill.logs.log import Log
from musterpoint.drill.scenario import SCENARIOS, load_scenario

FORMAT = 1


class Setup(NamedTuple):
    site: Site
    deck: Deck | None = None
    records: frozenset[str] | None = None
    title: str = ""
    simulated: bool = False


def setup_rows(log: Log) -> Iterator[str]:
    site = log.site
    pieces: list[dict[str, Any]] = [
        {"format": FORMAT, "title": log.title, "simulated": log.simulated},
        {"site": site.name if site.built_in else site.to_data()},
    ]
    if log.records is not None:
        pieces.append({"records": [name for name in RECORDS if name in log.records]})
    if log.deck:
        deck = log.deck.to_data()
        pieces += [{key: [part]} for key in DECK_KEYS for part in deck[key]]
        pieces.append({"threats": deck["threats"]})
    return (json.dumps(piece, ensure_ascii=False, separators=(",", ":")) for piece in pieces)


def read_setup(
    rows: Iterable[tuple[str, str]], source: str, site: SiteLike, deck: Deck | None
) -> Setup:
    """Combine rows of text and place. A site or deck that the caller gives takes precedence."""
    merged: dict[str, Any] = {}
    pieces = [_piece(text, place) for text, place in dict(rows).items()]
    for piece in pieces:
        piece.format(FORMAT)
    for piece in pieces:
        piece.only(
            "format", "title", "simulated", "records", "site", "scenario", "threats", *DECK_KEYS
        )
        for written, value in piece.data.items():
            key = written.strip().casefold()
            if key in DECK_KEYS:
                merged.setdefault(key, []).extend(part.data for part in piece.tables(key))
            elif merged.setdefault(key, value) != value:
                raise piece.error("another setup row says otherwise", written)
    table = Table(merged, f"{source}, setup")
    # Only built-in names: a log must never cause another file to be opened.
    named = table.choice("scenario", SCENARIOS, None)
    scenario = load_scenario(named) if named else None
    if site is None and isinstance(table.raw("site", None), dict):
        site = site_from(table.table("site"))
    elif site is None:
        site = table.choice("site", SITES, None) or (scenario.site if scenario else None)
    site = load_site(site)
    if deck is None and any(key in merged for key in DECK_KEYS):
        parts = {key: merged[key] for key in (*DECK_KEYS, "threats") if key in merged}
        deck = deck_from(Table(parts, table.source), site)
    return Setup(
        site,
        deck or (scenario.deck if scenario else None),
        frozenset(table.choices("records", RECORDS)) if "records" in table else None,
        table.text("title", scenario.title if scenario else ""),
        table.flag("simulated", False),
    )


def _piece(text: str, place: str) -> Table:
    if typed := re.fullmatch(r"(?s)(\w+) *[:=]\s*(.*)", text):
        key, value = typed[1].casefold(), typed[2]
        return Table({key: re.findall(r"\w+", value) if key == "records" else value}, place)
    try:
        data = json.loads(text)
        json.dumps(data, ensure_ascii=False).encode()  # refuses half a surrogate pair
    except (ValueError, RecursionError):
        message = 'a setup row\'s subject is like "site: platform", or a JSON object'
        raise InputError(message, place) from None
    return Table(data, place)
