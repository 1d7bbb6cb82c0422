"""Simulated people under the article's rules, as files that Alchemy reads too."""

import random
from pathlib import Path

QUERIES = "R,HES,HSES"

_DECLARATIONS = """\
alarm = {GPA, PAPA}
station = {MESSHALL, LIFEBOAT}
emergency = {FIRE, EVACUATE}
announcement = {PA_GPA, PA_PAPA}
threat = {SMK_STAI, SMK_VENT, SMK_MSHA}
phase = {T0, T1}
L(agent, alarm, phase)
HITR(agent, station, phase)
BST(agent, alarm, phase)
ST(agent, threat, phase)
HFO(agent, announcement, phase)
FPA(agent, announcement, phase)
KETA(emergency, alarm)
KETT(threat, emergency)
KETPA(announcement, emergency)
KMLA(alarm, station)
Gt(phase, phase)
R(agent, alarm, phase)
HES(agent, emergency, phase)
HSES(agent)
!L(a,al,t) => !R(a,al,t).
"""
_RULES = [
    (2.3, "L(a,+al,t) ^ HITR(a,m,t) ^ KMLA(+al,m) ^ BST(a,+al,t) => R(a,+al,t)"),
    (1.5, "L(a,al,t) => HSES(a)"),
    (1.1, "ST(a,h,t) => HSES(a)"),
    (1.4, "HFO(a,+p,t) ^ FPA(a,+p,t) ^ KETPA(+p,e) => HES(a,e,t)"),
    (0.7, "ST(a,+h,t) ^ KETT(+h,e) => HES(a,e,t)"),
    (1.8, "L(a,+al,t) ^ HITR(a,m,t) ^ KMLA(+al,m) ^ BST(a,+al,t) ^ KETA(e,+al) => HES(a,e,t)"),
    (0.6, "HES(a,FIRE,t) => !HES(a,EVACUATE,t)"),
    (0.6, "HES(a,EVACUATE,t) => !HES(a,FIRE,t)"),
    (0.9, "HES(a,FIRE,s) ^ HES(a,EVACUATE,t) ^ Gt(t,s) => !HES(a,FIRE,t)"),
]
_KNOWLEDGE = (
    "KETA(FIRE,GPA) KETA(EVACUATE,PAPA) KETT(SMK_STAI,FIRE) KETT(SMK_VENT,EVACUATE) "
    "KETT(SMK_MSHA,EVACUATE) KETPA(PA_GPA,FIRE) KETPA(PA_PAPA,EVACUATE) KMLA(GPA,MESSHALL) "
    "KMLA(PAPA,LIFEBOAT) Gt(T1,T0)"
)
_PHASES = [("T0", "GPA", "MESSHALL"), ("T1", "PAPA", "LIFEBOAT")]


def write_people(folder: Path, count: int, seed: int, outcomes: bool = False) -> tuple[Path, Path]:
    """Write a model and a database that states every cue.

    With `outcomes`, the rules have no weights, and the database has outcomes drawn from the
    weighted rules.
    """
    draw = random.Random(seed).random
    lines = _KNOWLEDGE.split()
    for person in range(count):
        for phase, alarm, station in _PHASES:
            cues = [("L", alarm, 0.85), ("HITR", station, 0.8), ("BST", alarm, 0.7)]
            cues += [("HFO", f"PA_{alarm}", 0.8), ("FPA", f"PA_{alarm}", 0.7)]
            cues += [("ST", f"SMK_{where}", 0.3) for where in ("STAI", "VENT", "MSHA")]
            lines += [f"{'!' * (draw() > p)}{cue}(P{person},{of},{phase})" for cue, of, p in cues]
    text = _DECLARATIONS + "".join(f"{weight} {rule}\n" for weight, rule in _RULES)
    if outcomes:
        lines += _outcomes(text, "\n".join(lines), seed)
        text = _DECLARATIONS + "".join(f"{rule}\n" for _, rule in _RULES)
    model, database = folder / "people.mln", folder / "people.db"
    model.write_text(text)
    database.write_text("\n".join(lines) + "\n")
    return model, database


def _outcomes(model_text: str, evidence_text: str, seed: int) -> list[str]:
    import numpy as np

    from musterpoint import mln
    from musterpoint.mln.exact.plan import ExactPlan
    from musterpoint.mln.inference.problem import pose

    model = mln.parse_model(model_text)
    problem = pose(model, mln.parse_evidence(model, evidence_text), QUERIES)
    network = problem.network
    state = ExactPlan(network).states(random=np.random.default_rng(seed))[0][:, 0]
    true = np.isin(problem.slots, network.offsets[:-1] + state)
    return [name for name, value in zip(problem.names, true, strict=True) if value]
