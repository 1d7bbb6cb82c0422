"""An assessment as a terminal table, CSV, XLSX or JSON."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from musterpoint import __version__
from musterpoint.awareness.assessment import Assessment
from musterpoint.awareness.tables import check_suffix, write_table, write_workbook
from musterpoint.awareness.vocabulary import label, phase_of
from musterpoint.common.files import PathLike, replacing
from musterpoint.mln import FALSE, TRUE, UNOBSERVED, Atom
from musterpoint.report.terminal import format_prose, format_table

FORMAT = 1
SUFFIXES = (".csv", ".tsv", ".xlsx", ".json")
DECIMALS = 6
SHOWN_PEOPLE = 200
_MARKS = {TRUE: " y", FALSE: " n", UNOBSERVED: "  "}


def format_assessment(assessment: Assessment) -> str:
    """A table of the first people's beliefs, a key to its columns, and the scores."""
    sheet, model = assessment.sheet, assessment.model
    shown = sheet.take(np.arange(min(len(sheet), SHOWN_PEOPLE)))
    texts = pl.DataFrame([shown.participants, *shown.extras.cast(pl.String).iter_columns()])
    observed = shown.labels(model.queries)
    marked = (observed != UNOBSERVED).any(axis=0)
    rows = [list(words) for words in texts.fill_null("").rows()]
    for row, estimates, outcomes in zip(rows, assessment.probabilities, observed, strict=False):
        for estimate, outcome, is_marked in zip(estimates, outcomes, marked, strict=True):
            figure = "-" if np.isnan(estimate) else f"{estimate:.2f}"
            row.append(f"{figure}{_MARKS[outcome] if is_marked else ''}")
    parts = [
        format_prose(
            f"Estimates by the {model.profile.name} profile on the {model.site.name} site."
        ),
        format_table([*texts.columns, *map(label, model.queries)], rows, left=texts.width),
    ]
    if len(sheet) > len(shown):
        parts.append(f"{len(sheet) - len(shown):,} more people are not shown; write them with -o.")
    parts.append("\n".join(map(format_prose, _key(assessment, bool(marked.any())))))
    if scores := assessment.scores():
        cells = [
            [query, f"{count:,}", f"{brier:.3f}", f"{loss:.3f}"]
            for query, (count, brier, loss) in scores.items()
        ]
        parts.append(format_table(["scored against", "outcomes", "Brier", "log loss"], cells))
    return "\n\n".join(parts)


def _key(assessment: Assessment, marked: bool) -> Iterable[str]:
    words = assessment.model.vocabulary
    for query in assessment.queries:
        if not phase_of(query):
            name = label(query if phase_of(query) is None else _any_phase(query))
            yield f"{name}: {words.says(query)}"
    yield "T0 is phase 1. y and n mark the observed outcome." if marked else "T0 is phase 1."
    if (assessment.sheet.values == UNOBSERVED).any():
        yield "Cues that were not observed are averaged at the profile's base rates."
    if (error := assessment.errors.max()) > 0:
        yield f"Some averages were sampled; the largest standard error is {error:.4f}."


def _any_phase(query: Atom) -> Atom:
    return Atom(query.predicate, (*query.args[:-1], "t"))


def write_assessment(
    assessment: Assessment, path: PathLike, inputs: Iterable[PathLike] = ()
) -> None:
    """Write CSV, TSV, XLSX or JSON, as the suffix says, and never over one of `inputs`."""
    suffix = check_suffix(path, SUFFIXES)
    if suffix == ".json":
        with replacing(path, inputs) as scratch, open(scratch, "wb") as file:
            # Polars writes the people, who may be a million, far faster than the json module.
            head = json.dumps(_summary(assessment), indent=1).removesuffix("\n}")
            file.write(f'{head},\n "people": '.encode())
            file.flush()
            _people(assessment).write_json(file)
            file.write(b"\n}\n")
    elif suffix == ".xlsx":
        write_workbook(_worksheets(assessment), path, inputs)
    else:
        write_table(assessment.frame(), path, inputs, decimals=DECIMALS)


def _summary(assessment: Assessment) -> dict[str, Any]:
    model = assessment.model
    return {
        "format": FORMAT,
        "musterpoint": __version__,
        "profile": model.profile.name,
        "site": model.site.name,
        "method": "sampled" if assessment.errors.any() else "exact",
        "queries": {label(q): model.vocabulary.says(q, phase=True) for q in model.queries},
        "scores": {query: score._asdict() for query, score in assessment.scores().items()},
    }


def _people(assessment: Assessment) -> pl.DataFrame:
    sheet, names = assessment.sheet, list(map(label, assessment.queries))
    observed = pl.DataFrame(
        [
            pl.Series(label(outcome), cells).replace(UNOBSERVED, None).cast(pl.Boolean)
            for outcome, cells in zip(sheet.outcomes, sheet.observed.T, strict=True)
        ]
    )
    parts = {
        "extras": sheet.extras,
        "probabilities": pl.from_numpy(
            assessment.probabilities.round(DECIMALS), names, orient="row"
        ).fill_nan(None),
        "observed": observed,
    }
    if assessment.errors.any():
        parts["errors"] = pl.from_numpy(assessment.errors.round(DECIMALS), names, orient="row")
    groups = (frame.to_struct(name) for name, frame in parts.items() if frame.width)
    return pl.DataFrame([sheet.participants, *groups])


def _worksheets(assessment: Assessment) -> dict[str, pl.DataFrame]:
    summary = _summary(assessment)
    worksheets = {"Assessment": assessment.frame()}
    if summary["scores"]:
        rows = [{"query": query, **score} for query, score in summary["scores"].items()]
        worksheets["Scores"] = pl.DataFrame(rows)
    about = {key: str(summary[key]) for key in ("musterpoint", "profile", "site", "method")}
    about["largest standard error"] = f"{assessment.errors.max():.2g}"
    about |= {name: f"estimate that they {says}" for name, says in summary["queries"].items()}
    return {**worksheets, "About": pl.DataFrame({"item": list(about), "meaning": about.values()})}
