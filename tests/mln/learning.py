"""What the tests of learning share."""

import numpy as np
import pytest

from musterpoint import mln

BARE = {"add_unit_clauses": False, "prior_deviation": np.inf}
both_kinds = pytest.mark.parametrize("generative", [False, True], ids=["-d", "-g"])
strict = pytest.mark.filterwarnings("error::musterpoint.common.errors.InputWarning")


def learn(model, data, predict="Q", **how):
    parsed = mln.parse_model(model, "m.mln")
    texts = [data] if isinstance(data, str) else data
    databases = [mln.parse_evidence(parsed, text, "d.db") for text in texts]
    return mln.learn_weights(parsed, databases, predict.split(), mln.Learning(**how))


def chains(people, missing=0.0, seed=0):
    """Three linked beliefs a person, drawn exactly from the model that is returned with them."""
    truth = {"!Cue(a1,a2) v S(a1,a2)": 1.5, "S(a1,a2)": -1.0}
    truth["!Next(a1,a2) v !S(a3,a1) v S(a3,a2)"] = 0.8
    random = np.random.default_rng(seed)
    worlds = np.indices((2, 2, 2)).reshape(3, -1).T
    lines = ["Next(0,1)", "Next(1,2)"]
    for person in range(people):
        cues = random.random(3) < 0.5
        scores = worlds @ (1.5 * cues - 1) - 0.8 * (worlds[:, :-1] > worlds[:, 1:]).sum(axis=1)
        state = worlds[np.argmax(scores + random.gumbel(size=8))]
        for time in range(3):
            mark = "?" if random.random() < missing else "!" * (1 - state[time])
            lines += [
                f"{mark}S(P{person},{time})",
                f"{'!' * (not cues[time])}Cue(P{person},{time})",
            ]
    model = "S(p, t)\nCue(p, t)\nNext(t, t)\n" + "\n".join(truth)
    return model, "\n".join(lines), np.array(list(truth.values()))
