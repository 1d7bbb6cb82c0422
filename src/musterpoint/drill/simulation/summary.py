"""Outcomes summed up by profile."""

import math

import polars as pl

EVERYONE = "everyone"


def summarise(outcomes: pl.DataFrame) -> pl.DataFrame:
    """Times are to muster at the station that the last alarm calls for.

    Whoever never does counts as slower than all others, so leaving people behind cannot improve
    a time. A time that too few people reach is null. `last_seconds` is the median, over runs, of
    the time of the last person to get there.
    """
    groups = outcomes.partition_by("profile", maintain_order=True)
    if len(groups) > 1:
        groups.append(outcomes.with_columns(profile=pl.lit(EVERYONE)))
    arrival = pl.when("right_station").then("muster_seconds").otherwise(math.inf)

    def quantile(times: pl.Expr, share: float) -> pl.Expr:
        time = times.quantile(share, "higher")
        return pl.when(time.is_finite()).then(time)

    last_of_each_run = arrival.max().over("run").filter(pl.col("run").is_first_distinct())
    return pl.concat(
        group.select(
            pl.first("profile"),
            people=pl.len(),
            right_station=pl.mean("right_station"),
            median_seconds=quantile(arrival, 0.5),
            p90_seconds=quantile(arrival, 0.9),
            last_seconds=quantile(last_of_each_run, 0.5),
            wrong_station=pl.mean("wrong_station"),
            not_mustered=pl.col("station").is_null().mean(),
            exposed=(pl.col("exposure_seconds") > 0).mean(),
            exposure_seconds=pl.mean("exposure_seconds").round(3),
        )
        for group in groups
    )
