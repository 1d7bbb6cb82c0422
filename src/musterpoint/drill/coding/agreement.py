"""How well cues derived from a log agree with what people really noticed."""

import numpy as np
import polars as pl

from musterpoint.awareness.atoms import label
from musterpoint.awareness.sheets import Sheet
from musterpoint.common.errors import InputError
from musterpoint.mln import FALSE, TRUE, UNOBSERVED


def agreement(derived: Sheet, truth: Sheet) -> pl.DataFrame:
    """A row for each derived cue that either sheet ever has as true.

    `true` is the share of people who really had the cue, and `settled` the share for whom the
    log says yes or no. Of those, `agrees` is the share that is right, and `kappa` is Cohen's.
    """
    rows = dict(zip(truth.participants, range(len(truth)), strict=True))
    if missing := [name for name in derived.participants if name not in rows]:
        raise InputError(f"there is no participant {missing[0]}", truth.source)
    real = truth.values[[rows[name] for name in derived.participants]]
    table = []
    for atom, coded in zip(derived.cues, derived.values.T, strict=True):
        known = (
            real[:, truth.cues.index(atom)] if atom in truth.cues else np.full_like(coded, FALSE)
        )
        if TRUE not in coded and TRUE not in known:
            continue
        coded, known = coded[known != UNOBSERVED], known[known != UNOBSERVED] == TRUE
        settled = coded != UNOBSERVED
        agrees = kappa = None
        if settled.any():
            said, was = coded[settled] == TRUE, known[settled]
            agrees = float(np.mean(said == was))
            chance = said.mean() * was.mean() + (1 - said.mean()) * (1 - was.mean())
            kappa = float((agrees - chance) / (1 - chance)) if chance < 1 else None
        table.append((label(atom), float(known.mean()), float(settled.mean()), agrees, kappa))
    schema = {"cue": pl.String, **dict.fromkeys(("true", "settled", "agrees", "kappa"), pl.Float64)}
    return pl.DataFrame(table, schema, orient="row")
