"""The live view in real Chromium."""

import re
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from musterpoint.awareness import explain
from musterpoint.awareness.article import PARTICIPANTS
from musterpoint.drill.simulation.playback import trace

EXAMPLES = Path(__file__).parents[2] / "examples"
expect.set_options(timeout=30_000)


@pytest.fixture
def view(page, server):
    """Opens a view. Whatever it loads must come from the server, and be let through."""
    asked, blocked = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda note: "Content Security" in note.text and blocked.append(note.text))

    def visit(name):
        page.goto(f"{server.url}/#{name}")
        expect(page.locator(f"#{name}-view")).to_be_visible()
        return page

    yield visit
    assert all(url.startswith(server.url) for url in asked) and not blocked


def test_a_drill_plays_pauses_scrubs_and_gives_each_agents_reasons(view):
    page = view("watch")
    expect(page.locator("#clock")).to_have_text(re.compile(r"\d:(?!00)\d\d"))
    page.get_by_role("button", name="Pause").click()
    stopped = page.locator("#clock").inner_text()
    page.wait_for_timeout(300)
    assert page.locator("#clock").inner_text() == stopped

    played = trace(crew=24, profile="trained=2,novice=1,expert=1", seed=1)
    page.get_by_label("Time in the drill").fill("100")
    expect(page.locator("#sounding")).to_contain_text("prepare-to-abandon alarm")
    counts = [int(text) for text in page.locator("#tally b").all_inner_texts()]
    assert counts[2:] == np.bincount(played.emergency[100] + 1, minlength=3)[1:].tolist()
    assert sum(counts) == 24
    marks = page.locator("#tally path")
    assert len({one.get_attribute("d") for one in marks.all()}) == len(counts)

    page.locator(f"#plan [data-name={played.people[-1]}]").click(force=True)
    chosen = played.people.index(re.search(r"P\d+", page.locator("#person h3").inner_text())[0])
    assert chosen > 0
    expect(page.locator(".reason")).to_have_text(played.reasons[played.reason[100, chosen]])

    page.get_by_role("button", name="Debrief this drill").click()
    expect(page.frame_locator("iframe").locator("h1")).to_contain_text("Galley fire")


def test_a_drill_can_be_watched_by_keyboard_alone(view, page):
    page.emulate_media(reduced_motion="reduce")
    view("watch")
    expect(page.locator("#person h3")).to_contain_text("P01")

    def tab_to(selector):
        for _ in range(20):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("#scrub")
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    expect(page.locator("#clock")).to_have_text("0:03")
    tab_to("#crew input")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#person h3")).to_contain_text("P02")
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_text("Pause")


def test_switching_cues_moves_beliefs_as_explain_says(view):
    page = view("cues")
    shown = page.locator("[data-belief='R(PAPA,T1)'] .num")
    expect(page.get_by_role("button", name="P1G1")).to_have_attribute("aria-pressed", "true")
    expect(shown).to_have_text("0.00")
    changes = ["L(PAPA,T1)", "BST(PAPA,T1)"]
    for cue in changes:
        page.get_by_title(cue, exact=True).press("Space")
    belief = explain(PARTICIPANTS, "P1G1", dict.fromkeys(changes, True)).belief("R(PAPA,T1)")
    assert belief.probability > 0.5
    expect(shown).to_have_text(f"{belief.probability:.2f}")
    page.locator("#cues-form [name=site]").select_option("gas-platform")
    expect(page.get_by_title("L(GAS_ALARM,T0)", exact=True)).to_be_visible()
    expect(page.get_by_title(changes[0], exact=True)).to_be_checked()


def test_a_dropped_sheet_or_chosen_log_gives_its_debrief(view):
    page, name = view("debrief"), "<img src=x onerror=alert(1)>"
    report = page.frame_locator("iframe")
    sheet = PARTICIPANTS.read_text().replace("P2G1", name)
    files = page.evaluate_handle(
        """([text, name]) => {
            const files = new DataTransfer();
            files.items.add(new File([text], name));
            return files;
        }""",
        [sheet, f"{name}.csv"],
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": files})
    expect(page.locator("#report-name")).to_have_text(f"Debrief of {name}.csv")
    report.get_by_role("link", name=name).first.click()
    expect(report.get_by_role("heading", name=name).last).to_be_visible()
    assert page.locator("img").count() == report.locator("img").count() == 0

    page.set_input_files("#file", EXAMPLES / "events.csv")
    expect(report.get_by_role("link", name="Ada").first).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save as HTML").click()
    assert "Ada" in download.value.path().read_text(encoding="utf-8")

    bad = sheet.replace("P1G1,1,1", "P1G1,1,perhaps").encode()
    page.set_input_files("#file", {"name": "bad.csv", "mimeType": "text/csv", "buffer": bad})
    expect(page.get_by_role("alert")).to_contain_text("bad.csv, cell C2")
    expect(page.locator("#report")).to_be_hidden()


def test_a_hosted_drill_is_followed_live(view, server, drill):
    page = view("hosted")
    page.locator("#drill").select_option(drill.rpartition("/")[2])
    expect(page.locator("#trainees")).to_contain_text("Kim")
    server.http.post(f"{drill}/add", json={"agents": [{"name": "<b>x</b>"}]})
    server.http.post(f"{drill}/step", json={"time": 75})
    expect(page.locator("#hosted-time")).to_contain_text("1:15")
    expect(page.locator("#agents")).to_contain_text("<b>x</b>")
    page.get_by_role("button", name="Debrief", exact=True).click()
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("Kim")


def test_the_page_asks_for_the_token_and_keeps_it_out_of_addresses(page, locked):
    token, asked = locked.headers["authorization"].split()[1], []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(locked.url)
    for given, shown in (("wrong", "#problem"), (token, "#person h3")):
        page.get_by_label("Token").fill(given)
        page.keyboard.press("Enter")
        expect(page.locator(shown)).to_be_visible()
    assert not any(token in url for url in asked)
