"""Simulated sheets: random cues, with outcomes drawn from the default profile."""

from pathlib import Path

import numpy as np

from musterpoint.awareness import AwarenessModel, Sheet, read_sheet
from musterpoint.awareness.article import PARTICIPANTS
from musterpoint.awareness.tables import write_table
from musterpoint.mln import UNOBSERVED


def cohort(people: int, blank: float = 0, phases: int = 2, site: str | None = None) -> Sheet:
    """The article's columns by default; every cue and outcome for any other site or length."""
    article = read_sheet(PARTICIPANTS) if (phases, site) == (2, None) else None
    model = AwarenessModel(site, None, phases, article and article.cues)
    rng = np.random.default_rng(people)
    cues = (rng.random((people, len(model.cues)), np.float32) < model.rates).astype(np.int8)
    outcomes = model.evaluator.sample(cues, rng)
    cues[rng.random(cues.shape, np.float32) < blank] = UNOBSERVED
    columns = dict(zip(model.cues, cues.T, strict=True))
    for query in article.outcomes if article else model.queries:
        columns[query] = outcomes[:, model.queries.index(query)]
    return Sheet.of([f"P{number:07}" for number in range(people)], columns, model.vocabulary)


def large_site(emergencies: int, path: Path) -> str:
    """Each emergency has an alarm, an announcement and a threat, and excludes all the others."""
    text = "[stations.REFUGE]\n"
    for number in range(emergencies):
        later = [f"E{other}" for other in range(number + 1, emergencies)]
        text += f'[emergencies.E{number}]\nstation = "REFUGE"\nexcludes = {later}\n'
        text += f"escalates_to = {later[-1:]}\n"
        for kind in ("alarms", "announcements", "threats"):
            text += f'[{kind}.{kind[:3].upper()}{number}]\nemergency = "E{number}"\n'
    path.write_text(text)
    return str(path)


def saved(sheet: Sheet, path: Path) -> Path:
    write_table(sheet.frame(), path)
    return path
