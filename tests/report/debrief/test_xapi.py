import hashlib
import json
import re
import uuid
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pytest

from musterpoint.awareness.article import PARTICIPANTS
from musterpoint.common.errors import InputError
from musterpoint.drill import Log, load_scenario, write_log
from musterpoint.drill.logs.events import RECORDS
from musterpoint.report import XapiKey, review
from musterpoint.report.xapi.export import statements

STORED = Path(__file__).parents[2] / "stored" / "v1" / "xapi-key.toml"
KEY = XapiKey.load(STORED)
HELD = datetime(2024, 3, 4, 9, 30, tzinfo=timezone(timedelta(hours=1)))


def matches(pattern):
    return lambda value: isinstance(value, str) and re.fullmatch(pattern, value)


def is_uuid(value):
    return str(uuid.UUID(value)) == value and uuid.UUID(value).variant == uuid.RFC_4122


def keyed(key, value=lambda _: True):
    return lambda found: found and all(key(k) and value(v) for k, v in found.items())


# The part of xAPI 1.0.3 (Part Two, 2.2, 2.4 and 4) that we use. "!" marks a required property.
IRI = matches(r"[a-z][a-z0-9+.-]*:([\w.~:/?#@!$&'()*+,;=-]|%[0-9A-F]{2})+")
TEXT = matches(".+")
LANGUAGES, EXTENSIONS = keyed(matches("[a-z]{2,3}(-[A-Za-z]{2,8})*"), TEXT), keyed(IRI)
ACTIVITY = {
    "objectType": matches("Activity"),
    "id!": IRI,
    "definition": {"name": LANGUAGES, "type": IRI},
}
STATEMENT = {
    "id!": is_uuid,
    "actor!": {"objectType": matches("Agent"), "account!": {"homePage!": IRI, "name!": TEXT}},
    "verb!": {"id!": IRI, "display": LANGUAGES},
    "object!": ACTIVITY,
    "result": {"duration": matches(r"PT\d+(\.\d{1,2})?S"), "extensions": EXTENSIONS},
    "context": {
        "registration": is_uuid,
        "contextActivities": {"parent": [ACTIVITY]},
        "extensions": EXTENSIONS,
    },
    "timestamp": matches(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"),
}


def check(value, rule):
    if isinstance(rule, dict):
        allowed = {name.rstrip("!"): part for name, part in rule.items()}
        assert value and {name[:-1] for name in rule if "!" in name} <= set(value) <= set(allowed)
        for name, part in value.items():
            check(part, allowed[name])
    elif isinstance(rule, list):
        for part in value:
            check(part, rule[0])
    else:
        assert rule(value), value


def ids(batch):
    return {statement["id"] for statement in batch}


def accounts(batch):
    return {statement["actor"]["account"]["name"] for statement in batch}


def test_statements_meet_the_specification_and_carry_no_mark(events, drills_of):
    titled = Log.of(events, deck=load_scenario().deck, title='Brann på <dekk> #2 "A/B"')
    drills = [*drills_of(titled), *review(PARTICIPANTS)]
    for options in ({}, {"home": "https://example.com/lms/", "held": [HELD, HELD]}):
        batch = json.loads(json.dumps(statements(drills, KEY, **options), allow_nan=False))
        check(batch, [STATEMENT])
        assert len(ids(batch)) == len(batch) == (4 + 5) * 3
    assert batch[0]["timestamp"] == "2024-03-04T08:30:00.000Z"
    assert batch[0]["result"]["duration"] == "PT131.00S"


def test_drills_with_other_alarms_are_other_activities(events, drills_of):
    fire = [event for event in events if event.subject != "PAPA"]
    one, other = (statements(drills_of(rows), KEY) for rows in (events, fire))
    assert {s["object"]["id"] for s in one}.isdisjoint(s["object"]["id"] for s in other)


def test_ids_do_not_depend_on_the_file(events, tmp_path):
    batches = []
    for name, order in (("a.csv", events), ("b.jsonl", events[::-1])):
        write_log(Log.of(order, deck=load_scenario().deck, records=RECORDS), tmp_path / name)
        batches.append(statements(review(tmp_path / name), KEY))
    assert batches[0] == batches[1]


def test_an_id_never_returns_with_other_content_or_twice_in_a_batch():
    drills = review(PARTICIPANTS)
    batch = statements(drills, KEY)
    twice = statements(drills * 2, KEY)
    assert twice[: len(batch)] == batch and len(ids(twice)) == 2 * len(batch)
    for other in (
        statements(review(PARTICIPANTS, "novice"), KEY),
        statements(drills, KEY, held=[HELD]),
    ):
        assert ids(other).isdisjoint(ids(batch))
        assert accounts(other) == accounts(batch)


def test_a_correction_to_a_dated_drill_changes_only_that_persons_statements(events, drills_of):
    corrected = [event for event in events if event.participant != "Ben" or event.time <= 200]
    before, after = (statements(drills_of(one), KEY, held=[HELD]) for one in (events, corrected))
    assert accounts(s for s in after if s["id"] not in ids(before)) == {KEY.account("ben")}


def test_accounts_cannot_be_guessed_from_names(tmp_path):
    drills = review(PARTICIPANTS)
    batch = statements(drills, KEY)
    text = json.dumps(batch).lower()
    assert "p1g1" not in text and "participants" not in text
    assert hashlib.sha256(b"p1g1").hexdigest()[:16] not in text
    assert len(accounts(batch)) == 5
    assert accounts(statements(drills, XapiKey.create(tmp_path / "key"))).isdisjoint(
        accounts(batch)
    )


def test_the_stored_key_gives_the_same_account_in_every_release():
    assert KEY.account("ada") == "b50cd3e93230741955463a489f99062f"


def test_a_key_is_private_and_never_replaced(tmp_path):
    key = XapiKey.create(path := tmp_path / "key.toml")
    with pytest.raises(InputError, match="exists"):
        XapiKey.create(path)
    assert XapiKey.load(path) == key
    assert path.stat().st_mode & 0o077 == 0
    assert list(tmp_path.iterdir()) == [path]
    assert key.secret.hex() not in repr(key)


@pytest.mark.parametrize(
    ("text", "message"), [('secret = "abc"', "64 hexadecimal"), ("format = 2", "upgrade")]
)
def test_a_damaged_or_newer_key_is_refused(tmp_path, text, message):
    (tmp_path / "key.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        XapiKey.load(tmp_path / "key.toml")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"home": "example.com"}, "not an address"),
        ({"home": "https://me:secret@example.com"}, "not an address"),
        ({"held": [HELD, HELD]}, "a time for each drill"),
        ({"held": [datetime.now(UTC) + timedelta(days=1)]}, "future"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        statements(review(PARTICIPANTS), KEY, **options)
