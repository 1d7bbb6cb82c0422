"""One way in for every command that takes a sheet or a log."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from musterpoint.awareness.profile import ProfileLike
from musterpoint.awareness.sheets import Sheet, is_sheet_header, read_sheet
from musterpoint.awareness.site import Site, SiteLike
from musterpoint.awareness.tables import Table, read_table
from musterpoint.common.files import PathLike, read_bytes
from musterpoint.drill.logs.events import COLUMN_NAMES, fold, is_json_lines, is_log_header

if TYPE_CHECKING:
    from musterpoint.drill.coding.coded import Coding
    from musterpoint.drill.scenario import ScenarioLike


@dataclass(frozen=True)
class Input:
    """The cues to assess, the site to assess them on and, from a log, how they were derived."""

    sheet: Sheet
    site: Site
    coding: "Coding | None" = None

    def sounded(self, participant: str) -> list[str | None] | None:
        """The alarm of each of a person's phases, which only a log states."""
        if self.coding is None:
            return None
        return [phase.alarm for phase in self.coding.phases(self.sheet.index(participant))]


def load_input(
    source: PathLike,
    data: bytes | None = None,
    *,
    profile: ProfileLike = None,
    site: SiteLike = None,
    scenario: "ScenarioLike" = None,
    blanks: Literal["unobserved", "false"] | None = None,
    worksheet: str | None = None,
) -> Input:
    """Read a sheet, or a log and code it. With `data`, `source` is only a name.

    Without `site`, it is that of `scenario`, else the one that the file names, else the default.
    """
    name, data = os.fspath(source), read_bytes(source) if data is None else data
    table = None
    if not is_json_lines(name, data):
        table = read_table(data, _is_header, name=name, worksheet=worksheet)
        data = None
    if table is not None and not _is_log(table):
        if site is None and scenario is not None:
            from musterpoint.drill.scenario import load_scenario

            site = load_scenario(scenario).site
        sheet = read_sheet(table, profile, site, blanks=blanks)
        return Input(sheet, sheet.site)

    from musterpoint.drill.coding.coded import code_log
    from musterpoint.drill.logs.reading import read_log

    log = read_log(name if table is None else table, data, site=site, scenario=scenario)
    del table, data
    coding = code_log(log, profile=profile, blanks=blanks)
    return Input(coding.sheet, log.site, coding)


def _is_header(text: str) -> bool:
    return is_sheet_header(text) or is_log_header(text)


def _is_log(table: Table) -> bool:
    """A sheet may carry a time or an event column too, but a log has no column of cues."""
    columns = {COLUMN_NAMES.get(fold(header)) for header in table.headers}
    others = [header for header in table.headers if not is_log_header(header)]
    cues = any("(" in header and "," in header.replace(";", ",") for header in others)
    return not cues and len(columns & {"time", "event", "subject"}) > 1
