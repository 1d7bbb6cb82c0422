import re
from itertools import product

import pytest

from musterpoint.awareness.article import PARTICIPANTS
from musterpoint.drill import load_input
from musterpoint.drill.scenario import SCENARIOS, load_scenario
from musterpoint.report import review, write_debrief
from musterpoint.report.debrief.page import debrief_html
from musterpoint.report.deck_plan import DeckPlan

ODD_NAMES = {"Ada": "<b>x</b>", "Ben": "</noscript><img src=x onerror=alert(1)>", "Cho": "&lt;=1+1"}


@pytest.fixture
def visit(tmp_path):
    def visit(page, drills, fragment=""):
        write_debrief(drills, tmp_path / "debrief.html")
        page.goto((tmp_path / "debrief.html").as_uri() + fragment)
        return page.locator(".view:visible")

    return visit


def names(view):
    return view.locator(".people tbody tr:visible th").all_inner_texts()


def test_the_page_has_no_logic_and_no_verdicts(events, drills_of):
    for drills in (drills_of(events) * 2, review(PARTICIPANTS)):
        text = re.sub(
            r"(?s)<style>.*?</style>|<script>.*?</script>|<[^>]*>", " ", debrief_html(drills)
        )
        assert not re.search(r"\b(GPA|PAPA|HES|T0|SMK_\w+|None|nan|passed|failed)\b", text)
        assert "Recognised the general alarm" in text
        assert re.search(r"estimates\s+by the trained profile of Musterpoint \d", text)


def test_a_log_without_a_deck_lists_the_route(events, drills_of):
    assert "CABIN_01 → C_CORRIDOR_1" in debrief_html(drills_of(events, deck=False))


@pytest.mark.parametrize("name", SCENARIOS)
def test_every_area_is_drawn_inside_the_plan(name):
    plan = DeckPlan(load_scenario(name).deck)
    for area in plan.deck.areas:
        for x, y in (plan.point(area.level, corner) for corner in area.shape):
            assert 0 <= x <= plan.width and 0 <= y <= plan.height
    assert plan.svg().count("data-area") == len(plan.deck.areas)


def test_a_route_breaks_at_stairs_and_at_areas_off_the_plan():
    route = ["CABIN_01", "C_CORRIDOR_1", "MAIN_STAIRS_C", "MAIN_STAIRS_A", "ROOF", "LIFEBOAT"]
    assert list(map(len, DeckPlan(load_scenario().deck).strokes(route))) == [5, 1, 1]


def test_it_works_offline_and_by_keyboard(page, visit, events, drills_of):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    view = visit(page, drills_of(events))
    assert names(view) == ["Dev", "Cho", "Ben", "Ada"]
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent") == "Ben":
            break
    page.keyboard.press("Enter")
    page.wait_for_selector("h2:focus:text-is('Ben')")
    assert "only after seeing smoke inside the mess hall" in view.inner_text()
    assert view.locator(".route polyline").count() == 2
    assert view.locator(".route use").first.bounding_box()["width"] > 800
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_selector("#cohort a:focus:text-is('Ben')")
    assert len(requests) == 1


def test_the_grid_sorts_and_filters(page, visit, events, drills_of):
    view = visit(page, drills_of(events))
    view.get_by_role("button", name="Person").press("Enter")
    assert names(view) == ["Ada", "Ben", "Cho", "Dev"]
    for _ in range(2):
        view.get_by_role("button", name="Understood it as an evacuation").press("Enter")
    assert names(view)[0] == "Ada"
    view.get_by_label("Flagged only").press("Space")
    assert "Ada" not in names(view)
    view.get_by_label("Find").fill("WRONG REASON")
    assert names(view) == ["Ben"]


def test_names_stay_text_in_every_view(page, visit, events, drills_of):
    odd = [e._replace(participant=ODD_NAMES.get(e.participant, e.participant)) for e in events]
    view = visit(page, drills_of(odd) * 2)
    for fragment, name in product(("#cohort", "#trends"), ODD_NAMES.values()):
        page.click(f"header a[href='{fragment}']")
        view.locator(".people").get_by_role("link", name=name, exact=True).click()
        assert page.wait_for_selector(".person h2:focus").inner_text() == name
    assert page.locator("img, b:text-is('x')").count() == 0


def test_people_can_be_read_without_scripts(browser, visit, events, drills_of):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        view = visit(page, drills_of(events))
        view.get_by_role("link", name="Ben").first.click()
        assert "What would have changed it".upper() in view.inner_text()


def test_nothing_spills_from_a_narrow_window(page, visit, events, drills_of):
    page.set_viewport_size({"width": 360, "height": 700})
    for fragment in ("", "#p1", "#trends", "#about"):
        visit(page, drills_of(events) * 3, fragment)
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_person_prints_alone_and_everyone_on_request(page, visit, events, drills_of):
    visit(page, drills_of(events), "#p1")
    page.emulate_media(media="print")
    text = page.inner_text("body")
    assert "Ben" in text and "Ada" not in text and "Estimates by the trained profile" in text
    page.evaluate("window.print = () => {}; document.getElementById('print-all').click()")
    assert page.locator(".person .timeline:visible").count() == 4


def test_a_large_page_builds_only_the_person_shown(page, visit, simulated):
    view = visit(page, [simulated[1]])
    assert len(names(view)) == 300
    assert "Simulated data" in page.inner_text("header")
    assert page.locator(".timeline").count() == 0


@pytest.mark.parametrize(("second", "word"), [("PAPA", "escalation"), ("MOB_ALARM", "change")])
def test_only_what_the_site_calls_an_escalation_is_one(tmp_path, second, word):
    log = tmp_path / "log.csv"
    log.write_text(
        f"time,participant,event,subject\n0,,alarm,GPA\n60,,alarm,{second}\n70,A,enter,X\n"
    )
    with pytest.warns(UserWarning):
        page = debrief_html(review(load_input(log, site="gas-platform")))
    assert set(re.findall(r"recognise the (escalation|change)", page)) == {word}
