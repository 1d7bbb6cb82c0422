"""The site that a sheet says it comes from, in a column headed `site` or as `site: NAME`."""

from musterpoint.awareness.sheets.cells import plain
from musterpoint.awareness.site import SITES, Site
from musterpoint.awareness.tables import Table
from musterpoint.common.errors import InputError, listing

SITE = "site"
_OWN = ".toml"


def site_cell(site: Site) -> str:
    """What to write in that column."""
    return site.name if site.built_in else site.name + _OWN


def site_header(site: Site) -> str:
    """For a blank form, which has no rows to write it in."""
    return f"{SITE}: {site_cell(site)}"


def is_site_header(header: str) -> bool:
    return plain(header).startswith(f"{SITE}: ")


def named_site(table: Table) -> str | None:
    """The built-in site that the sheet names. Other text, such as a real place, means nothing."""
    for column, header in enumerate(table.headers):
        if is_site_header(header):
            texts = {plain(header).removeprefix(f"{SITE}: ")}
        elif plain(header) == SITE:
            texts = {plain(text) for text in table.column(column).drop_nulls().unique()}
        else:
            continue
        named = sorted(text for text in texts if text in SITES or text.endswith(_OWN))
        place = table.place(None, column)
        if len(named) > 1:
            message = f"these people are on different sites ({listing(named)}); split the sheet"
            raise InputError(message, place)
        if named and named[0] not in SITES:
            message = f"these people are on the site {named[0][:100]}; give its file with --site"
            raise InputError(message, place)
        if named:
            return named[0]
    return None
