"""`musterpoint learnwts`."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from musterpoint.cli.alchemy import (
    RAW_WORDS,
    Flag,
    names,
    note,
    number,
    parse_flags,
    refused,
    require,
)
from musterpoint.cli.infer import METHOD_FLAGS, settings_of
from musterpoint.cli.progress import terminal_progress
from musterpoint.common.errors import InputError, printable, warn
from musterpoint.common.files import check_output, read_text, write_text

if TYPE_CHECKING:
    from musterpoint.mln import Learning

ABOUT = """Usage: musterpoint learnwts -i MODEL.mln -t DATA.db -o LEARNT.mln -ne PREDICATES [FLAGS]

Markov logic weight learning with Alchemy's flags. Discriminative learning is exact where that is
affordable, and samples otherwise."""

_NO_MAP = "learning from most probable states is not offered; leave it out for the likelihood"
_NO_LIFTED = "lifted Gibbs sampling is not offered; leave it out"
_IDLE_SWITCHES = "dCG dNewton dVP dNoPW dInitWithLogOdds cgNoPrecond hard"
_IDLE_VALUES = (
    "dLearningRate dMomentum cgLambda cgMaxLambda cgMinLLChange dMwsMaxSubsequentSteps gConvThresh "
    "maxSeconds burnMinSteps burnMaxSteps tries mwsMaxSteps targetWt convThresh"
)
# These are taken both on their own and inside -infer "...", as in Alchemy.
_INFER_FLAGS = {
    **METHOD_FLAGS,
    "-ms": Flag(bool, "Use MC-SAT for components too large to sum exactly."),
    "-p": Flag(bool, "Use Gibbs sampling for those (the default)."),
    "--method": Flag(str, "Force exact, mcsat or gibbs on every component."),
    "--precision": Flag(
        number, "Sample until the optimum is within this share of a standard error (0.25)."
    ),
    "-maxSteps": Flag(int, "Steps for each chain in the first iterations; they grow as needed."),
    "-minSteps": Flag(int, "The same."),
    "-numChains": Flag(int, "Chains for sampling (8)."),
    "-seed": Flag(int, "Seed for sampling (2350877)."),
    "-bp": refused("belief propagation does not give the likelihood's gradient"),
    "-a": refused(_NO_MAP),
    "-m": refused(_NO_MAP),
    "-simtp": refused("simulated tempering is not offered; leave it out"),
    "-lvg": refused(_NO_LIFTED),
    "-ic": refused(_NO_LIFTED, str),
    **{f"-{name}": Flag(bool) for name in _IDLE_SWITCHES.split()},
    **{f"-{name}": Flag(number) for name in _IDLE_VALUES.split()},
}
_DISCRIMINATIVE = {
    "-withEM": Flag(bool, "Unlisted -ne atoms are missing, not false."),
    "-queryEvidence": Flag(bool, "Unlisted -ne atoms are false evidence, and are not predicted."),
    "-ow": Flag(names, "More predicates to predict, as -ne."),
    "-cw": Flag(names, "Predicates that are false, not summed out, if the data never list them."),
    "-dNumIter": Flag(int, "Most iterations of -d (100)."),
    "-dMaxSec": Flag(number, "Most seconds for -d; the three limits add up."),
    "-dMaxMin": Flag(number, "Most minutes."),
    "-dMaxHour": Flag(number, "Most hours."),
    "-infer": Flag(str, 'Any of the flags below, in quotes: -infer "-ms -seed 7".'),
}
_GENERATIVE = {
    "-gMaxIter": Flag(int, "Most iterations of -g (10000)."),
    "-gNoEqualPredWt": Flag(bool, "Weigh all atoms alike in -g, not all predicates."),
}
FLAGS = {
    "-i": Flag(names, "Model files (.mln), separated by commas."),
    "-t": Flag(names, "Training files (.db), separated by commas."),
    "-l": Flag(str, "A file that lists training files, one a line."),
    "-o": Flag(str, "The learnt model to write (.mln)."),
    "-d": Flag(bool, "Learn discriminatively, by conditional likelihood (the default)."),
    "-g": Flag(bool, "Learn generatively, by pseudo-likelihood."),
    "-ne": Flag(names, "The predicates to predict; with -g, all by default."),
    "-multipleDatabases": Flag(bool, "Each training file is a database of its own."),
    "-noAddUnitClauses": Flag(bool, "Do not add a unit clause for each predicate."),
    "-priorMean": Flag(number, "Prior mean for formulas without a weight (0)."),
    "-priorStdDev": Flag(number, "The prior's standard deviation (2 for -d, 100 for -g)."),
    "-noPrior": Flag(bool, "Use no prior."),
    "-periodic": refused("only the final weights are written; -dNumIter stops earlier"),
    **_GENERATIVE,
    **_DISCRIMINATIVE,
    **_INFER_FLAGS,
}
_SAMPLING = (
    "-ms",
    "-p",
    "--method",
    "--precision",
    "-maxSteps",
    "-minSteps",
    "-numChains",
    "-seed",
)
_SECONDS = {"-dMaxSec": 1, "-dMaxMin": 60, "-dMaxHour": 3600}


def _applicable(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags of the chosen kind of learning, with those inside -infer among them."""
    if flags.get("-d") and flags.get("-g"):
        raise InputError("-d and -g are different kinds of learning; give one")
    kind, others = (
        ("-g", (*_DISCRIMINATIVE, *_SAMPLING)) if flags.get("-g") else ("-d", _GENERATIVE)
    )
    if idle := [name for name in flags if name in others]:
        note(f"{', '.join(idle)}: no effect with {kind}, as in Alchemy.")
    own = {name: value for name, value in flags.items() if name not in idle}
    own |= parse_flags(own.get("-infer", "").split(), _INFER_FLAGS)
    return {name: value for name, value in own.items() if FLAGS[name].help}


def _learning_of(flags: Mapping[str, Any]) -> "Learning":
    from musterpoint.mln import Learning

    settings = settings_of(flags)
    if settings.method == "bp":
        raise InputError(f"--method bp is not supported: {FLAGS['-bp'].refusal}")
    # In Alchemy, -1 asks for the default.
    deviation = None if flags.get("-priorStdDev") == -1 else flags.get("-priorStdDev")
    seconds = sum(unit * max(flags.get(name, 0), 0) for name, unit in _SECONDS.items())
    unlisted: Any = "missing" if flags.get("-withEM") else "false"
    return Learning(
        generative=flags.get("-g", False),
        add_unit_clauses=not flags.get("-noAddUnitClauses"),
        prior_mean=flags.get("-priorMean", 0.0),
        prior_deviation=math.inf if flags.get("-noPrior") else deviation,
        max_iterations=flags.get("-dNumIter", flags.get("-gMaxIter")),
        max_seconds=seconds or None,
        memory=settings.memory,
        average_predicates=not flags.get("-gNoEqualPredWt"),
        unlisted="evidence" if flags.get("-queryEvidence") else unlisted,
        closed=flags.get("-cw", ()),
        method=settings.method,
        fallback="mcsat" if settings.fallback == "mcsat" else "gibbs",
        chains=settings.chains,
        min_steps=max(flags.get("-maxSteps", 0), flags.get("-minSteps", 0), Learning.min_steps),
        precision=flags.get("--precision", Learning.precision),
        seed=settings.seed,
    )


def _listed(path: str) -> list[str]:
    """The file names in a list, which Windows' "Copy as path" puts in quotes."""
    lines = [line.strip().strip('"') for line in read_text(path).splitlines()]
    if not any(lines) or any("\0" in line for line in lines):
        raise InputError("-l needs a text file that names a training file on each line", path)
    return [line for line in lines if line]


@click.command(context_settings=RAW_WORDS)
@click.argument("words", nargs=-1, type=click.UNPROCESSED)
def command(words: tuple[str, ...]) -> None:
    flags = _applicable(parse_flags(words, FLAGS, ABOUT))
    require(flags, FLAGS, "-i", "-o", *([] if flags.get("-l") else ["-t"]))
    how, output, files = _learning_of(flags), flags["-o"], flags.get("-t", [])
    inputs = [*flags["-i"], *files]
    if "-l" in flags:
        files = [*files, *_listed(flags["-l"])]
        inputs += [flags["-l"], *files]
    check_output(output, inputs)
    if flags.get("-ow") and how.unlisted == "false":
        note("-ow predicates join -ne, as in Alchemy; -withEM makes their unlisted atoms missing.")

    from musterpoint import mln

    with terminal_progress() as progress:
        progress("Reading", None)
        model, data = mln.read_training(flags["-i"], files, flags.get("-multipleDatabases", False))
        check_output(output, model.files)
        predict = [*flags.get("-ne", ()), *flags.get("-ow", ())]
        learnt = mln.learn_weights(model, data, predict, how, progress)
    write_text(output, learnt.text())
    click.echo(printable(f"Learnt {learnt.summary}."))
    if not learnt.converged:
        warn(f"the weights in {output} are not the optimum, as {learnt.unfinished}")
