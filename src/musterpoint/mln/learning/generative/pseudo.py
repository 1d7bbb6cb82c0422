"""The pseudo-likelihood of whole databases."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from musterpoint.common.errors import warn
from musterpoint.common.progress import Progress
from musterpoint.mln.grounding.templates import templates_of
from musterpoint.mln.grounding.world import World
from musterpoint.mln.learning.generative.choices import Choices
from musterpoint.mln.learning.generative.counting import Count
from musterpoint.mln.learning.parameters import Linked


def pseudo_likelihood(
    databases: Sequence[tuple[World, Linked]],
    predicates: Collection[str],
    averaged: bool,
    memory: float,
    progress: Progress,
) -> Choices:
    """Each atom or block of `predicates` given all others; `averaged` over each one's atoms."""
    counts = []
    for world, linked in databases:
        clauses = linked.features.clauses
        templates = templates_of(clauses, range(len(clauses)), world)
        counts += [
            Count(world.model.predicates[name], world, linked, templates, memory)
            for name in predicates
            if world.truths[name].size
        ]
    parts = []
    for count in counts:
        choices = count.choices(progress)
        if averaged and len(choices.times):
            choices = replace(choices, times=choices.times / count.scored)
        parts.append(choices)
    if left_out := sum(count.left_out for count in counts):
        warn(
            f"{left_out:,} of {left_out + sum(count.scored for count in counts):,} known atoms "
            "depend on unknown ones, so the pseudo-likelihood leaves them out; "
            "discriminative learning would use them"
        )
    return Choices.joined(parts, databases[0][1].links.shape[1])
