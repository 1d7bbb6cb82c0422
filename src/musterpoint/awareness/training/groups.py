"""Fitting the groups of a sheet apart, as the article does for D1 and D2."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from musterpoint.awareness.profile import ProfileLike
from musterpoint.awareness.sheets import Blanks, Sheet, SheetSource, read_sheet
from musterpoint.awareness.sheets.cells import plain
from musterpoint.awareness.site import SiteLike
from musterpoint.awareness.training.fitting import Training, starting_profile, train
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError, listing, suggestion
from musterpoint.common.files import PathLike
from musterpoint.mln import UNOBSERVED


def train_groups(
    source: SheetSource,
    by: str,
    profile: ProfileLike = None,
    site: SiteLike = None,
    *,
    rules: PathLike | None = None,
    name: str = "learned",
    blanks: Blanks = None,
    worksheet: str | None = None,
    **options: Any,
) -> dict[str, Training]:
    """Train apart on each value of the extra column `by`. Other options are those of `train`."""
    start = starting_profile(profile, rules)
    sheet = read_sheet(source, start, site, blanks=blanks, worksheet=worksheet)
    return {
        group: train(part, start, name=f"{name}-{group}", **options)
        for group, part in split_groups(sheet, by).items()
    }


def split_groups(sheet: Sheet, by: str) -> dict[str, Sheet]:
    """The sheet of each group. Names that differ only in case or spacing are one group."""
    columns = sheet.extras.columns
    column = next((name for name in columns if plain(name) == plain(by)), None)
    if column is None:
        advice = suggestion(by, columns) or f"; its extra columns are {listing(columns) or 'none'}"
        raise InputError(f"there is no column {by} to group by{advice}", sheet.source)
    cells = sheet.extras[column].cast(pl.String)
    if cells.null_count():
        names = listing(sheet.participants.filter(cells.is_null()))
        raise InputError(f"the column {column} is blank for {names}", sheet.source)
    spellings: dict[str, list[str]] = {}
    for text in cells.unique().sort():
        spellings.setdefault(plain(text), []).append(text)
        if len(spellings) > limits.TRAINING_GROUPS:
            most = limits.TRAINING_GROUPS
            raise LimitError(f"the column {column} has over {most} groups", sheet.source)
    groups = {s[0]: sheet.take(cells.is_in(s).to_numpy()) for s in spellings.values()}
    for group, part in groups.items():
        if np.all(part.observed == UNOBSERVED):
            raise InputError(f"{column} {group} has no recorded outcome to train on", sheet.source)
    return groups


def group_paths(path: PathLike, groups: Iterable[str]) -> dict[str, Path]:
    """A file beside `path` for each group: crew.toml gives crew-1.toml and crew-2.toml."""
    path, paths, taken = Path(path), {}, set()
    for group in groups:
        word = re.sub(r"\W+", "-", group).strip("-")[:40] or "group"
        while word.casefold() in taken:
            word += "_"
        taken.add(word.casefold())
        paths[group] = path.with_name(f"{path.stem}-{word}{path.suffix}")
    return paths
