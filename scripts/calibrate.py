"""Fit the paper-d1 and paper-d2 profiles to the 17 probabilities in the article's prose.

There are about as many weights as figures, so this is a calibration and no validation.
Run it from a checkout: python scripts/calibrate.py [FOLDER]
"""

import csv
import sys
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

from musterpoint.awareness import AwarenessModel, Profile, label
from musterpoint.awareness.article import PARTICIPANTS, PUBLISHED
from musterpoint.awareness.site import DATA
from musterpoint.common.files import read_text, write_text

# The article takes unreported cues to be false.
ARTICLE = Profile("article", rates={"default": 0})
# A slight pull towards one value settles the weights that no figure bears on.
USUAL_WEIGHT, PULL = 1.5, 0.004

TEMPLATE = """\
# Written by scripts/calibrate.py. These weights reproduce the article's figures for Group {group};
# the authors' own weights are not known. The largest difference is {worst:.3f}.
format = 1
name = "paper-d{group}"
description = "Calibrated to the article's figures for Group {group}, with no prior terms."

[weights]
{weights}

[rates]
default = 0.0
"""


def cases(model: AwarenessModel, group: str) -> tuple[np.ndarray, list[int], np.ndarray]:
    """For each of a group's figures: the evidence, the query's column and the probability."""
    people = {
        row["participant"]: row for row in csv.DictReader(read_text(PARTICIPANTS).splitlines())
    }
    rows, columns, figures = [], [], []
    for figure in csv.DictReader(read_text(PUBLISHED).splitlines()):
        cells = people[figure["participant"]]
        if cells["group"] == group:
            cells = cells | dict(change.split("=") for change in figure["what_if"].split())
            rows.append([cells.get(label(cue)) == "1" for cue in model.cues])
            columns.append(model.queries.index(model.vocabulary.parse(figure["atom"])))
            figures.append(float(figure["probability"]))
    return np.array(rows, np.int8), columns, np.array(figures)


def calibrate(group: str) -> str:
    """The text of one group's profile."""
    model = AwarenessModel(profile=ARTICLE)
    rows, columns, figures = cases(model, group)
    free = np.array([not weight.prior for weight in model.parameters])
    fitted = [weight for weight in model.parameters if not weight.prior]

    def differences(values: np.ndarray) -> np.ndarray:
        weights = np.zeros(len(free))
        weights[free] = values
        beliefs = model.compiled.bind(weights).marginals(rows).value
        return beliefs[np.arange(len(rows)), columns] - figures

    fit = least_squares(
        lambda values: np.concatenate([differences(values), PULL * (values - USUAL_WEIGHT)]),
        np.full(free.sum(), USUAL_WEIGHT),
        # Group 1's figures cannot be met unless smoke in the mess hall counts against evacuation.
        bounds=([-np.inf if weight.rule == "5b" else 0 for weight in fitted], np.inf),
    )
    values = fit.x.round(2)
    # On another site, a rule takes the mean of its copies here.
    means = {w.rule: values[[v.rule == w.rule for v in fitted]].mean() for w in fitted}
    weights = means | dict(zip(map(str, fitted), values, strict=True))
    lines = [f'"{key}" = {value:.2f}' for key, value in sorted(weights.items())]
    worst = np.abs(differences(values)).max()
    print(f"paper-d{group}: {len(figures)} figures, largest difference {worst:.3f}")
    return TEMPLATE.format(group=group, worst=worst, weights="\n".join(lines))


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else DATA / "profiles"
    for number in ("1", "2"):
        write_text(folder / f"paper-d{number}.toml", calibrate(number))
