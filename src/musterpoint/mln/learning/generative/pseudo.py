"""The pseudo-likelihood of whole databases."""

from collections.abc import Collection, Sequence

from musterpoint.common.errors import warn
from musterpoint.common.progress import Progress
from musterpoint.mln.grounding.templates import templates_of
from musterpoint.mln.learning.data.batches import Batch
from musterpoint.mln.learning.generative.choices import Choices
from musterpoint.mln.learning.generative.counting import Count


def pseudo_likelihood(
    batches: Sequence[Batch],
    predicates: Collection[str],
    averaged: bool,
    memory: float,
    progress: Progress,
) -> Choices:
    """Each atom or block of `predicates` given all others; `averaged` over each one's atoms."""
    # All are sized up before any is counted, so that a refusal comes early.
    counts = []
    for batch in batches:
        clauses = batch.linked.features.clauses
        templates = templates_of(clauses, range(len(clauses)), batch.world)
        present = [name for name in predicates if batch.world.truths[name].size]
        counts += [Count(name, batch, templates, memory) for name in present]
    parts = [count.choices(averaged, progress) for count in counts]
    if left_out := sum(count.left_out for count in counts):
        warn(
            f"{left_out:,} of {left_out + sum(count.scored for count in counts):,} known atoms "
            "depend on unknown ones, so the pseudo-likelihood leaves them out; "
            "discriminative learning would use them"
        )
    return Choices.joined(parts, batches[0].linked.links.shape[1])
