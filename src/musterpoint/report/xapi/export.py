"""Statements of xAPI 1.0.3: one for each person's drill, and one for each of its phases.

Estimates go in extensions. `success` and `score` are left out, as a store would show them as a
pass mark. No name, note or file name is written.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from musterpoint import __version__
from musterpoint.common.errors import InputError
from musterpoint.common.files import PathLike, write_text
from musterpoint.report.debrief.findings import Drill, Estimate, Person
from musterpoint.report.xapi.key import XapiKey

Json = dict[str, Any]

# A reserved name that can never be anybody's, for those who give no address of their own.
HOME = "https://musterpoint.invalid"
_VERB = {"id": "http://adlnet.gov/expapi/verbs/experienced", "display": {"en": "experienced"}}
_ADDRESS = r"https?://[\w-]+(\.[\w-]+)*(:\d+)?(/([\w.~+-]|%[0-9a-fA-F]{2})*)*"


def statements(
    drills: Sequence[Drill], key: XapiKey, *, home: str = HOME, held: Sequence[datetime] = ()
) -> list[Json]:
    """The same findings and key give the same statements, ids included."""
    check_options(len(drills), home, held)
    batch, seen = [], Counter[str]()
    for number, drill in enumerate(drills):
        stamp = {"timestamp": _timestamp(held[number])} if held else {}
        # With its time known, a drill keeps its registration when its record is corrected.
        occasion = stamp.get("timestamp", drill.fingerprint)
        seen[occasion] += 1
        writer = _Writer(drill, key, home.rstrip("/"), stamp, f"{occasion}/{seen[occasion]}")
        for identity, person in zip(drill.identities, drill.people, strict=True):
            # A store refuses an id that recurs in a batch, or returns with other content.
            about = writer.about(identity, person)
            batch += [{"id": key.uuid("statement", one), **one} for one in about]
    return batch


def check_options(drills: int, home: str, held: Sequence[datetime]) -> None:
    """Refuse what `statements` would, so that no key is made in vain."""
    if not re.fullmatch(_ADDRESS, home):
        raise InputError(f"{home[:100]!r} is not an address such as https://training.example.com")
    if held and len(held) != drills:
        raise InputError(f"give a time for each drill, or none: {len(held)} for {drills}")
    for time in held:
        _timestamp(time)


def write_statements(
    drills: Sequence[Drill],
    path: PathLike,
    inputs: Iterable[PathLike] = (),
    *,
    key: XapiKey,
    home: str = HOME,
    held: Sequence[datetime] = (),
) -> None:
    """Write one JSON array, the body of a POST to a store's `statements` resource.

    `home` is the address under which accounts, activities and extensions are named. `held` says
    when each drill took place; a time without a zone is local.
    """
    lines = map(json.dumps, statements(drills, key, home=home, held=held))
    write_text(path, "[\n" + ",\n".join(lines) + "\n]\n", inputs)


def _timestamp(time: datetime) -> str:
    try:
        time = time.astimezone(UTC)
    except (OverflowError, ValueError, OSError):
        raise InputError(f"no drill can have been held at {time}") from None
    if time > datetime.now(UTC):
        raise InputError(f"{time:%Y-%m-%d %H:%M} UTC is in the future, which xAPI forbids")
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class _Writer:
    def __init__(
        self, drill: Drill, key: XapiKey, home: str, stamp: Mapping[str, str], occasion: str
    ) -> None:
        self.drill, self.key, self.home, self.stamp = drill, key, home, stamp
        self.site = drill.vocabulary.site.name
        self.context = {
            "registration": key.uuid("registration", [self.site, drill.title, occasion]),
            "extensions": self._extensions(
                estimator={"name": "Musterpoint", "version": __version__, "profile": drill.profile},
                simulated=drill.simulated,
            ),
        }

    def about(self, identity: str, person: Person) -> Iterator[Json]:
        account = {"homePage": self.home, "name": self.key.account(identity)}
        common = {"actor": {"objectType": "Agent", "account": account}, "verb": _VERB, **self.stamp}
        activity = self._activity(person)
        result: Json = {
            "extensions": self._extensions(
                estimated_understanding=_rounded(person.understanding),
                mustered_at=person.station,
                flags=list(dict.fromkeys(flag.kind for flag in person.flags)),
            )
        }
        if person.muster_seconds is not None:
            result["duration"] = f"PT{person.muster_seconds:.2f}S"
        yield common | {"object": activity, "result": result, "context": self.context}

        parent = {"objectType": "Activity", "id": activity["id"]}
        context = self.context | {"contextActivities": {"parent": [parent]}}
        for one in person.phases:
            phase = {
                "objectType": "Activity",
                "id": f"{parent['id']}/phases/{one.phase + 1}",
                "definition": {"name": {"en": f"Phase {one.phase + 1}"}},
            }
            extensions = self._extensions(
                alarm=one.alarm,
                emergency=one.emergency,
                recognised_alarm=_estimate(one.recognised),
                understood_emergency=_estimate(one.understood),
                seconds_to_understand=one.seconds,
                flags=[flag.kind for flag in person.flags if flag.phase == one.phase],
            )
            yield common | {
                "object": phase,
                "result": {"extensions": extensions},
                "context": context,
            }

    def _activity(self, person: Person) -> Json:
        """One id may never serve two activities, and drills with other alarms are others."""
        title = self.drill.title
        alarms = "-".join(one.alarm or "none" for one in person.phases)
        parts = (self.site, f"{title or 'drill'}-{alarms}")
        path = "/".join(quote(part.lower(), safe="") for part in parts)
        # A title's language is undetermined.
        name = {"und": title} if title else {"en": f"Emergency drill on the {self.site} site"}
        return {
            "objectType": "Activity",
            "id": f"{self.home}/xapi/drills/{path}",
            "definition": {"name": name, "type": "http://adlnet.gov/expapi/activities/simulation"},
        }

    def _extensions(self, **values: object) -> Json:
        return {
            f"{self.home}/xapi/extensions/{name.replace('_', '-')}": value
            for name, value in values.items()
            if value is not None
        }


def _estimate(one: Estimate | None) -> Json | None:
    if one is None:
        return None
    return {"estimate": _rounded(one.value), "low": _rounded(one.low), "high": _rounded(one.high)}


def _rounded(value: float | None) -> float | None:
    """So that the last digits of one machine's arithmetic do not change an id."""
    return None if value is None else round(value, 3)
