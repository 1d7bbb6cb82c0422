import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from musterpoint.awareness import Agent, Stimulus
from musterpoint.cli.main import cli
from musterpoint.common.errors import InputError
from musterpoint.drill import code_log, load_scenario, simulate
from musterpoint.drill.logs.writing import log_frame
from musterpoint.drill.scenario import Hazard, Signal
from musterpoint.drill.simulation import running as driver
from musterpoint.drill.simulation.playback import trace
from musterpoint.drill.simulation.roster import draw_traits, share_out
from musterpoint.drill.simulation.summary import summarise


@pytest.fixture(scope="module")
def trained():
    return simulate(crew=2000, seed=1)


def same(one, other):
    return (
        log_frame(one.log).equals(log_frame(other.log))
        and one.outcomes.equals(other.outcomes)
        and one.observations.frame().equals(other.observations.frame())
    )


def test_trained_agents_attend_and_follow_like_group_1(trained):
    seen = trained.observations.frame()
    shares = {
        "HFO(PA_GPA,T0)": 16,
        "FPA(PA_GPA,T0)": 16,
        "HFO(PA_PAPA,T1)": 13,
        "FPA(PA_PAPA,T1)": 9,
    }
    for cue, count in shares.items():
        assert seen[cue].mean() == pytest.approx(count / 17, abs=0.05)
    assert seen["ST(SMK_MSHA,T1)"].mean() >= 5 / 17


def test_some_miss_the_second_alarm_walk_into_the_smoke_and_turn_back(trained):
    coding = code_log(trained.log)
    smoke_from = trained.scenario.hazards[-1].span[0]
    like_p1g1 = [
        person
        for person in np.flatnonzero(trained.observations.frame()["L(PAPA,T1)"] == 0)
        if any(area == "MESSHALL" and time > smoke_from for time, area in coding.route(person))
        and trained.outcomes["station"][int(person)] == "LIFEBOAT"
    ]
    assert len(like_p1g1) > 40
    assert trained.outcomes["wrong_station"].gather(like_p1g1).all()


@pytest.mark.parametrize("scenario", ["galley-fire", "gas-leak"])
def test_experts_do_better_and_novices_worse_on_every_outcome(scenario):
    rows = pl.concat(
        simulate(scenario, crew=100, runs=50, profile=profile, seed=2).summary()
        for profile in ("expert", "trained", "novice")
    )
    rows = rows.with_columns(-pl.col("right_station"))
    for column in rows.drop("profile", "people"):
        expert, ordinary, novice = column.fill_null(math.inf)
        assert expert < ordinary <= novice, column.name
        assert ordinary < novice or ordinary == math.inf, column.name


def test_a_transferred_crew_takes_the_gas_alarm_for_abandon():
    local, moved = (simulate("gas-leak", crew=300, alarms_of=site) for site in (None, "platform"))
    assert moved.summary()["exposed"][0] > 3 * local.summary()["exposed"][0]


def test_batching_and_the_number_of_runs_change_nothing(monkeypatch):
    job = {"crew": 12, "profile": "expert,novice", "seed": 5}
    whole = simulate(**job, runs=5)
    monkeypatch.setattr(driver, "BATCH_PEOPLE", 24)
    with ThreadPoolExecutor(1) as pool:
        assert same(whole, simulate(**job, runs=5, executor=pool))
    first = simulate(**job).outcomes.drop("participant")
    assert first.equals(whole.outcomes.drop("participant").head(12))
    assert not first.equals(simulate(**job | {"seed": 6}).outcomes.drop("participant"))


def test_local_workers_give_the_same_result(monkeypatch):
    alone = simulate(crew=10, runs=4)
    monkeypatch.setattr(driver, "BATCH_PEOPLE", 20)
    monkeypatch.setattr(driver, "_WORTH_WORKERS", 0)
    assert same(alone, simulate(crew=10, runs=4))


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_result(monkeypatch):
    distributed = pytest.importorskip("distributed")
    alone = simulate(crew=10, runs=24)
    monkeypatch.setattr(driver, "BATCH_PEOPLE", 10)
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        lost = []

        def lose_a_worker(stage, done):
            if done and not lost:
                busy = {a for a, state in cluster.scheduler.workers.items() if state.processing}
                nanny = next(n for n in cluster.workers.values() if n.worker_address in busy)
                lost.append(nanny.worker_address)
                cluster.sync(nanny.process.process.kill)

        spread = simulate(
            crew=10, runs=24, scheduler=cluster.scheduler_address, progress=lose_a_worker
        )
        assert lost[0] not in cluster.scheduler.workers
    assert same(alone, spread)


def test_each_walk_takes_the_time_that_its_length_speed_and_pauses_give():
    smoke = Hazard("SMK_VENT", ("A_LOBBY",), (), ((0.0, 4.0),))
    timeline = (Signal(0, "PAPA"),)
    scenario = replace(
        load_scenario(), timeline=timeline, hazards=(smoke,), start=("MAIN_STAIRS_C",)
    )
    drills, deck = simulate(scenario, crew=30, profile="expert"), scenario.deck
    speeds, events = draw_traits(0, [0], 30).speed, log_frame(drills.log)
    for number, name in enumerate(drills.log.people):
        own = events.filter(participant=name)
        visits = own.filter(event="enter").select("time", "subject").rows()
        pauses, resumes = (own.filter(event=kind)["time"] for kind in ("pause", "resume"))
        exposure = 0
        for (_, before), (start, area), (end, after) in zip(
            visits, visits[1:], visits[2:], strict=False
        ):
            exposure += (end - start) * (area == "A_LOBBY")
            if "STAIRS" in area or before == after:
                continue
            metres = sum(math.dist(deck.area(area).at, deck.door(area, n)) for n in (before, after))
            still = (resumes.clip(start, end) - pauses.clip(start, end)).sum()
            speed = 0.706 - 0.057 * 4 if area == "A_LOBBY" else speeds[number, 0]
            assert end - start - still == pytest.approx(metres / speed, abs=0.06)
        assert drills.outcomes["exposure_seconds"][number] == pytest.approx(exposure, abs=0.03)


def test_a_lone_agent_given_the_same_signals_notices_the_same():
    drills = simulate(replace(load_scenario(), hazards=()), crew=40, seed=9)
    for number, row in enumerate(drills.observations.frame().iter_rows(named=True)):
        agent = Agent(f"0/{number}", seed=9)
        for signal in drills.scenario.timeline:
            kind = "alarm" if signal.alarm else "announcement"
            agent.step(signal.at, [Stimulus(kind, signal.alarm or signal.announcement)])
        state = agent.step(600)
        assert ("L(PAPA)" in state.noticed) == row["L(PAPA,T1)"]
        assert state.station == drills.outcomes["station"][number]


def test_people_keep_to_the_ways_and_to_the_published_figures(trained):
    coding, joined = code_log(trained.log), {way.between for way in trained.scenario.deck.ways}
    for person in range(200):
        assert all(tuple(sorted((a[1], b[1]))) in joined for a, b in pairwise(coding.route(person)))
    traits = draw_traits(0, [0], 20_000)
    assert traits.speed.min(axis=0) == pytest.approx([0.93, 0.56, 0.47], abs=0.01)
    assert traits.speed.max(axis=0) == pytest.approx([1.85, 1.26, 0.84], abs=0.01)
    assert np.median(traits.delay) == pytest.approx(math.exp(3.44), rel=0.03)
    assert traits.delay.max() <= 300


def test_those_who_never_arrive_count_as_slowest():
    outcomes = pl.DataFrame(
        {
            "profile": "trained",
            "run": 1,
            "station": ["A", "A", "A", "B", None],
            "muster_seconds": [10.0, 20, 30, 1, None],
            "right_station": [True, True, True, False, False],
            "wrong_station": [True, False, False, True, False],
            "exposure_seconds": [0.0, 0, 0, 4, 6],
        }
    )
    assert summarise(outcomes).row(0) == ("trained", 5, 0.6, 30, None, None, 0.4, 0.2, 0.4, 2)


def test_mixes():
    for mix in (
        "trained=3,novice=1",
        "Trained: 75%, novice: 25%",
        {"trained": 0.75, "novice": 0.25},
    ):
        assert [(p.name, n) for p, n in share_out(mix, 9)] == [("trained", 7), ("novice", 2)]
    for mix in ("trained=3,novice", "trained=0", "trained=-1,novice=2", "traind"):
        with pytest.raises(InputError):
            share_out(mix, 9)


def test_a_trace_is_the_same_drill_with_people_inside_their_areas():
    job = {"crew": 15, "profile": "trained,novice", "seed": 4}
    played, deck = trace(**job), load_scenario().deck
    assert same(played.simulation, simulate(**job))
    coding = code_log(played.log)
    for person in range(15):
        route = coding.route(person)
        for tick, time in enumerate(played.times):
            area = deck.area(max(visit for visit in route if visit.time <= time).area)
            place = np.array([played.x[tick, person], played.y[tick, person]])
            assert (np.min(area.shape, 0) - 0.4 < place).all()
            assert (place < np.max(area.shape, 0) + 0.4).all()
    assert (
        played.mustered[-1].tolist()
        == played.simulation.outcomes["station"].is_not_null().to_list()
    )
    evacuate = played.beliefs[:, :, played.queries.index("HES(EVACUATE)")].mean(axis=1)
    assert evacuate[70] < 0.1 < 0.6 < evacuate[-1]
    assert played.reasons[played.reason[0, 0]] == "Has noticed nothing."
    assert played.density[[0, 120], 0].tolist() == [0, 2]


def run(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)))


def test_the_command_writes_what_assess_and_explain_read_with_no_options(tmp_path):
    out = tmp_path / "new" / "drill"
    result = run("simulate", "gas-leak", "--crew", 6, "--runs", 2, "--agreement", "-o", out)
    assert "2 simulated drills" in result.output
    assert "L(GAS_ALARM,T0)" in result.output
    for name in ("events", "observations"):
        assert run("assess", out / f"{name}.csv", "-o", tmp_path / "beliefs.csv").exit_code == 0
        beliefs = pl.read_csv(tmp_path / "beliefs.csv")
        assert beliefs["participant"][-1] == "R2-P6"
        assert beliefs["HES(TOXIC_GAS,T0)"].mean() > 0.6
    assert "toxic gas" in run("explain", out / "events.csv", "R1-P1").output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--crew", 0], "at least 1"),
        (["--crew", 10**4, "--runs", 10**4], "up to 1,000,000"),
        (["galley", "--crew", 1], "did you mean galley-fire"),
        (["--crew", 1, "-o", __file__], "this is a file"),
    ],
)
def test_the_command_refuses_clearly(arguments, message):
    result = run("simulate", *arguments)
    assert (result.exit_code, message in result.output) == (1, True)


def test_a_failed_write_leaves_the_earlier_drill_whole(tmp_path, monkeypatch):
    simulate(crew=3).write(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("musterpoint.drill.simulation.results.write_table", full)
    with pytest.raises(InputError, match="No space"):
        simulate(crew=4).write(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
