"""One way in for every command that takes a sheet or a log."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from musterpoint.awareness.profile import ProfileLike
from musterpoint.awareness.sheets import Blanks, Sheet, is_sheet_header, read_sheet
from musterpoint.awareness.site import Site, SiteLike
from musterpoint.awareness.tables import Table, read_table
from musterpoint.common.errors import warn
from musterpoint.common.files import PathLike, decode, read_bytes
from musterpoint.drill.logs.events import COLUMN_NAMES, fold, is_json_lines, is_log_header

if TYPE_CHECKING:
    from musterpoint.drill.coding.coded import Coding
    from musterpoint.drill.scenario import ScenarioLike


@dataclass(frozen=True)
class Input:
    """The cues to assess and, from a log, how they were derived."""

    sheet: Sheet
    coding: "Coding | None" = None

    @property
    def site(self) -> Site:
        return self.sheet.site

    def sounded(self, participant: str) -> list[str | None] | None:
        """The alarm of each of a person's phases, which only a log states."""
        if self.coding is None:
            return None
        return [phase.alarm for phase in self.coding.phases(participant)]


def load_input(
    source: PathLike,
    data: bytes | None = None,
    *,
    profile: ProfileLike = None,
    site: SiteLike = None,
    scenario: "ScenarioLike" = None,
    blanks: Blanks = None,
    worksheet: str | None = None,
) -> Input:
    """Read a sheet, or a log and code it. With `data`, `source` is only a name.

    Without `site`, it is that of `scenario`, else the one that the file names, else the default.
    """
    name = os.fspath(source)
    found = _read(name, read_bytes(source) if data is None else data, worksheet)
    if not _is_log(found):
        if site is None and scenario is not None:
            from musterpoint.drill.scenario import load_scenario

            site = load_scenario(scenario).site
        return Input(read_sheet(found, profile, site, blanks=blanks))

    from musterpoint.drill.coding.coded import code_log
    from musterpoint.drill.logs.reading import read_log

    log = read_log(found, site=site, scenario=scenario)
    del found  # the text takes several times the memory of the log
    coding = code_log(log, profile=profile, blanks=blanks)
    for caveat in coding.caveats:
        warn(caveat, name)
    return Input(coding.sheet, coding)


def _read(name: str, data: bytes, worksheet: str | None) -> Table:
    if is_json_lines(name, data):
        from musterpoint.drill.logs.jsonlines import read_json_lines

        return read_json_lines(decode(data, name), name)
    return read_table(data, _is_header, name=name, worksheet=worksheet)


def _is_header(text: str) -> bool:
    return is_sheet_header(text) or is_log_header(text)


def _is_log(table: Table) -> bool:
    """A sheet may carry a time or an event column too, but a log has no column of cues."""
    columns = {COLUMN_NAMES.get(fold(header)) for header in table.headers}
    others = [header for header in table.headers if not is_log_header(header)]
    cues = any("(" in header and "," in header.replace(";", ",") for header in others)
    return not cues and len(columns & {"time", "event", "subject"}) > 1
