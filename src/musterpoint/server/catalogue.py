"""The sites, profiles and scenarios that clients may name. No client's text is ever a path."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from musterpoint import __version__
from musterpoint.awareness.profile import PROFILES, Profile, load_profile
from musterpoint.awareness.site import SITES, Site, load_site
from musterpoint.common import limits
from musterpoint.common.errors import InputError, listing, suggestion
from musterpoint.common.files import PathLike
from musterpoint.drill.scenario import SCENARIOS, Scenario, load_scenario
from musterpoint.server.protocol.errors import Refusal
from musterpoint.server.protocol.replies import PROTOCOL, Offered, SiteTerms, Term

T = TypeVar("T")
_LIMITS = {
    "message_bytes": limits.SERVER_MESSAGE_BYTES,
    "upload_bytes": limits.SERVER_UPLOAD_BYTES,
    "drills": limits.SERVER_DRILLS,
    "people": limits.SERVER_PEOPLE,
    "list_entries": limits.SERVER_STEP_ENTRIES,
    "view_crew": limits.VIEW_CREW,
    "view_phases": limits.VIEW_PHASES,
}


class Catalogue:
    """The operator's own files, then the built-ins. The first of each kind is the default.

    A site or profile goes by the name that it states, and a scenario by its file's stem.
    """

    def __init__(
        self,
        sites: Iterable[Site | PathLike] = (),
        profiles: Iterable[Profile | PathLike] = (),
        scenarios: Iterable[PathLike] = (),
    ) -> None:
        own = [(Path(name).stem, load_scenario(name)) for name in scenarios]
        built_in = [(name, load_scenario(name)) for name in SCENARIOS]
        self.scenarios = _by_name("scenario", [*own, *built_in])
        places = [*map(load_site, sites), *(one.site for _, one in own), *map(load_site, SITES)]
        self.sites = _by_name("site", [(site.name, site) for site in places])
        people = [*map(load_profile, profiles), *map(load_profile, PROFILES)]
        self.profiles = _by_name("profile", [(profile.name, profile) for profile in people])

    def site(self, name: str, field: str = "site") -> Site:
        return _pick(self.sites, name, "site", field)

    def profile(self, name: str, field: str = "profile") -> Profile:
        return _pick(self.profiles, name, "profile", field)

    def scenario(self, name: str) -> Scenario:
        return _pick(self.scenarios, name, "scenario", "scenario")

    def offered(self) -> Offered:
        return {
            "version": __version__,
            "protocol": PROTOCOL,
            "sites": [site_terms(site) for site in self.sites.values()],
            "profiles": [{"name": n, "wording": p.description} for n, p in self.profiles.items()],
            "scenarios": [
                {"name": name, "wording": one.title, "site": one.site.name}
                for name, one in self.scenarios.items()
            ],
            "limits": [{"name": name, "value": value} for name, value in _LIMITS.items()],
        }


def site_terms(site: Site) -> SiteTerms:
    def terms(names: Iterable[str]) -> list[Term]:
        return [{"name": name, "wording": site.wording(name)} for name in names]

    return {
        "name": site.name,
        "emergencies": terms(site.emergencies),
        "alarms": terms(site.alarms),
        "announcements": terms(site.announcements),
        "threats": terms(site.threats),
        "stations": terms(site.stations),
        "routes": terms(site.routes),
    }


def _by_name(kind: str, entries: list[tuple[str, T]]) -> dict[str, T]:
    named: dict[str, T] = {}
    for name, entry in entries:
        if named.setdefault(name, entry) != entry:
            advice = "rename its file" if kind == "scenario" else "change the `name` in yours"
            raise InputError(f"two different {kind}s are named {name}; {advice}")
    return named


def _pick(known: Mapping[str, T], name: str, kind: str, field: str) -> T:
    if not name:
        return next(iter(known.values()))
    if name not in known:
        hint = suggestion(name, known) or f"; it offers {listing(known)}"
        raise Refusal("bad_message", f"this server has no {kind} {name!r:.100}{hint}", field)
    return known[name]
