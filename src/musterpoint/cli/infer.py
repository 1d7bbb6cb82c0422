"""`musterpoint infer`."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import click

from musterpoint.cli.alchemy import (
    RAW_WORDS,
    Flag,
    names,
    number,
    parse_flags,
    refused,
    require,
)
from musterpoint.cli.progress import terminal_progress
from musterpoint.common.errors import InputError, printable
from musterpoint.common.files import check_output, read_text, write_text

if TYPE_CHECKING:
    from musterpoint.mln.settings import Approximation, Settings

ABOUT = """Usage: musterpoint infer -i MODEL.mln -e EVIDENCE.db -r RESULT -q QUERIES [FLAGS]

Markov logic inference with Alchemy's flags. Each component of the network is solved exactly where
that is affordable, and sampled otherwise."""

_IDLE_SWITCHES = (
    "lazy lazyNoApprox lazyLowState lateSa testConvergence lifted useHC useCT explicitRep"
)
_IDLE_VALUES = (
    "heuristic tabuLength numSolutions saRatio saTemperature delta epsilonError fracConverged "
    "samplesPerTest walksatType convIterations subInterval numRuns numSwap hcCreateType "
    "hcCreateNoise lncIter noHC"
)

# The flags that choose and tune a method.
METHOD_FLAGS = {
    "-ms": Flag(bool, "Use MC-SAT for components too large to solve exactly."),
    "-p": Flag(bool, "Use Gibbs sampling for those."),
    "-bp": Flag(bool, "Use belief propagation for those."),
    "-a": Flag(bool, "Find the most probable state; write each atom with 1 or 0."),
    "-m": Flag(bool, "Find the most probable state; write the true atoms."),
    "--method": Flag(str, "Force exact, mcsat, gibbs or bp on every component."),
    "--precision": Flag(number, "Sample until 99% of standard errors are within this (0.01)."),
    "-maxSeconds": Flag(number, "Time budget (for sampling, about 10 s of one core)."),
    "-maxSteps": Flag(int, "Steps for each chain, in place of a precision; most -bp iterations."),
    "-minSteps": Flag(int, "Least steps for each chain (200)."),
    "-burnMinSteps": Flag(int, "Least burn-in steps (100)."),
    "-burnMaxSteps": Flag(int, "Most burn-in steps (100)."),
    "-numChains": Flag(int, "Chains for sampling or search (8)."),
    "-tries": Flag(int, "Least chains for a search (1)."),
    "-mwsMaxSteps": Flag(
        int, "Variable visits for each chain of a search (set by the network's size)."
    ),
    "-targetWt": Flag(number, "Stop a search at this cost (0)."),
    "-convThresh": Flag(number, "-bp has converged when no probability moves this much (1e-6)."),
    "-seed": Flag(int, "Seed for sampling and search (2350877)."),
    "-memLimit": Flag(number, "Memory budget for grounding, in kilobytes (4194304)."),
    "-simtp": refused(
        "simulated tempering is not offered; leave it out for exact or sampled marginals"
    ),
    "-breakHardClauses": refused("hard rules always hold; give a rule a weight to let it break"),
    "-outputNetwork": refused("the ground network is not written out"),
    "-counts": refused("clause counts are not written out"),
    "-decision": refused("utilities and decisions are not part of this engine"),
    "-efbp": refused("it serves only -decision"),
    "-hybrid": refused("hybrid (real-valued) models are not part of this engine"),
    **{f"-{name}": Flag(bool) for name in _IDLE_SWITCHES.split()},
    **{f"-{name}": Flag(number) for name in _IDLE_VALUES.split()},
}
FLAGS = {
    "-i": Flag(names, "Model files (.mln), separated by commas."),
    "-e": Flag(names, "Evidence files (.db), separated by commas."),
    "-r": Flag(str, "The result file. A name ending in .json gets JSON, with standard errors."),
    "-q": Flag(str, "Queries, such as Smokes,Friends(Ann,x)."),
    "-f": Flag(names, "Files of queries, one a line."),
    "-ow": Flag(names, "Predicates whose unlisted atoms are unknown."),
    "-cw": Flag(names, "Predicates whose unlisted atoms are false."),
    "-queryEvidence": Flag(bool, "Listed query atoms are the unknowns; the others are false."),
    **METHOD_FLAGS,
}
_FALLBACKS: dict[str, "Approximation"] = {"-ms": "mcsat", "-p": "gibbs", "-bp": "bp"}
_SETTINGS = {
    "--method": "method",
    "--precision": "precision",
    "-maxSeconds": "max_seconds",
    "-maxSteps": "max_steps",
    "-minSteps": "min_steps",
    "-burnMaxSteps": "burn_in",
    "-numChains": "chains",
    "-mwsMaxSteps": "search_visits",
    "-targetWt": "target_cost",
    "-convThresh": "bp_tolerance",
}


def settings_of(flags: Mapping[str, Any]) -> "Settings":
    """The settings that `METHOD_FLAGS` ask for."""
    from dataclasses import replace

    from musterpoint.mln.settings import Settings

    methods = [name for name in (*_FALLBACKS, "-a", "-m") if flags.get(name)]
    if len(methods) > 1:
        raise InputError(f"{' and '.join(methods)} name different methods; give one")
    settings = Settings(fallback=_FALLBACKS.get(methods[0]) if methods else None)
    for name, field, value in _changes(flags, settings):
        try:
            settings = replace(settings, **{field: value})
        except InputError as error:
            raise type(error)(str(error).removeprefix(f"{field} "), name) from None
    return settings


def _changes(flags: Mapping[str, Any], defaults: "Settings") -> Iterator[tuple[str, str, Any]]:
    """Each flag with the setting that it changes, and to what."""
    # In Alchemy, -1 means "no limit".
    given = {name: value for name, value in flags.items() if value != -1}
    yield from ((name, field, given[name]) for name, field in _SETTINGS.items() if name in given)
    if given.get("-burnMinSteps", 0) > given.get("-burnMaxSteps", defaults.burn_in):
        yield "-burnMinSteps", "burn_in", given["-burnMinSteps"]
    if "-seed" in flags:
        yield "-seed", "seed", flags["-seed"] % 2**64
    if "-memLimit" in given:
        yield "-memLimit", "memory", 1024 * given["-memLimit"]
    if _searches(flags) and given.get("-tries", 0) > given.get("-numChains", defaults.chains):
        yield "-tries", "chains", given["-tries"]


def _searches(flags: Mapping[str, Any]) -> bool:
    return bool(flags.get("-a") or flags.get("-m"))


@click.command(context_settings=RAW_WORDS)
@click.argument("words", nargs=-1, type=click.UNPROCESSED)
def command(words: tuple[str, ...]) -> None:
    flags = parse_flags(words, FLAGS, ABOUT)
    require(flags, FLAGS, "-i", "-e", "-r", *([] if flags.get("-f") else ["-q"]))
    settings, result_file = settings_of(flags), flags["-r"]
    inputs = [*flags["-i"], *flags["-e"], *flags.get("-f", [])]
    check_output(result_file, inputs)

    from musterpoint import mln
    from musterpoint.mln.syntax.queries import parse_queries

    with terminal_progress() as progress:
        progress("Reading", None)
        model = mln.read_model(*flags["-i"])
        check_output(result_file, model.files)
        evidence = mln.read_evidence(model, *flags["-e"])
        queries = parse_queries(model, flags.get("-q", ""), "-q")
        for path in flags.get("-f", []):
            queries += parse_queries(model, read_text(path), path)
        answer = mln.most_probable if _searches(flags) else mln.infer
        result = answer(
            model,
            evidence,
            queries,
            settings,
            open_world=flags.get("-ow", ()),
            closed_world=flags.get("-cw", ()),
            query_evidence=flags.get("-queryEvidence", False),
            progress=progress,
        )
    if result_file.lower().endswith(".json"):
        text = result.json()
    elif isinstance(result, mln.BestState):
        text = result.text(only_true=flags.get("-m", False))
    else:
        text = result.text()
    write_text(result_file, text)
    click.echo(printable(result.summary()))
