import pytest

from musterpoint.common.errors import InputError
from musterpoint.common.settings import find_file, parse_toml, read_json, read_toml


def table(text):
    return parse_toml(text, "f.toml")


def test_keys_and_choices_match_in_any_case():
    file = table('Speed = 2\nKIND = "fire"\nto = "a"')
    assert file.number("speed") == 2.0
    assert file.choice("kind", ["FIRE"]) == "FIRE"
    assert file.choices("to", ["A", "B"]) == ("A",)
    assert file.choice("absent", ["FIRE"], None) is None


@pytest.mark.parametrize(
    ("text", "read", "message"),
    [
        ("sped = 1", lambda t: t.only("speed"), "f.toml: sped: unknown key; did you mean speed"),
        ("", lambda t: t.text("name"), "name: this is required"),
        ("a = true", lambda t: t.number("a"), "expected a number, found true"),
        ("a = nan", lambda t: t.number("a"), "expected a number"),
        (f"a = {10**400}", lambda t: t.integer("a"), "too large"),
        ("a = 1.5", lambda t: t.integer("a"), "expected a whole number"),
        ("a = 2", lambda t: t.number("a", high=1), "at most 1"),
        ("a = 1\nA = 2", lambda t: t, "A: this repeats a"),
        ("[[a]]\n[[a]]\nb = 1", lambda t: t.tables("a")[1].text("b"), r"a\[2\].b: expected text"),
        ("a = 1", lambda t: t.table("a"), "a: expected a table"),
        ("format = 2", lambda t: t.format(1), "upgrade Musterpoint"),
        ("a = 1,5", lambda t: t, "line 1, column 6"),
        ("a = " + "[" * 5000, lambda t: t, "nested too deeply"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_errors_name_the_place_and_the_cause(text, read, message):
    with pytest.raises(InputError, match=message):
        read(table(text))


def test_a_file_saved_on_windows_is_read(tmp_path):
    (tmp_path / "a.toml").write_bytes('\ufeffname = "Sleipner Øst"\r\n'.encode())
    assert read_toml(tmp_path / "a.toml").text("name") == "Sleipner Øst"


@pytest.mark.parametrize("text", ["{", "[]", "[" * 100_000], ids=["cut", "list", "deep"])
def test_bad_json_is_refused(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=r"a\.json"):
        read_json(tmp_path / "a.json")


def test_built_in_names_are_found_and_suggested(tmp_path):
    (tmp_path / "expert.toml").touch()
    assert find_file("Expert", tmp_path, "profile") == tmp_path / "expert.toml"
    with pytest.raises(InputError, match="did you mean expert"):
        find_file("exprt", tmp_path, "profile")
