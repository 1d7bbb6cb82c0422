"""One piece's share of the likelihood, where the piece is a chain.

Stages have too many joint completions to spell out, and hardly any drawn blindly fits the labels.
So each case gets an *anchor*: one joint completion, drawn given its labels. Its likelihood is the
anchor's, times what averaging each stage's own completions changes while the other stages stay at
the anchor. At the weights where the anchors were drawn, the gradient of this is unbiased. It is
exact if at most one stage has unobserved inputs and all their completions are kept.
"""

from copy import copy
from typing import NamedTuple, Self

import numpy as np

from musterpoint.mln.arrays import Array, Bools, Floats, Ints
from musterpoint.mln.batch.chain import Chain, Stage
from musterpoint.mln.exact.tree import COMPLEX_STEP, draw
from musterpoint.mln.learning.newton import Slope
from musterpoint.mln.learning.rows.term import Cases
from musterpoint.mln.learning.rows.thinning import thin

_SWEEPS = 4
# Stages that are coupled this tightly can each undo the same misfit of an anchor, which would then
# count several times over. Their anchors hold only close to the weights where they were drawn.
TIGHT = 0.8
# With fewer copies in all stages than this, chance bends their sum the wrong way.
_LEAST_IF_TIGHT = 2048
_CURVATURE_STEP = 1e-4
_TINY = 1e-280


class _Link(NamedTuple):
    """One stage's data. Each case has one or more *copies*, drawn independently."""

    stage: Stage
    signals: Floats  # [setting, signal]
    active: Array  # [clause, setting]: 1 where it counts
    rows: Ints  # [completion, copy]: its setting
    chance: Floats  # [completion, copy]
    allowed: Floats  # [state, copy]: 1 where the labels permit it

    def both(self, own: Floats) -> Floats:
        """The weights of its states side by side: within the labels, then free."""
        return np.hstack([own * self.allowed, own])


class Chained:
    """Up to `kept` completions of each stage are drawn at `weights`, for each of the `copies`."""

    costly = True

    def __init__(self, cases: Cases, chain: Chain, weights: Floats, kept: int, copies: int) -> None:
        self.cases, self._chain, self._kept, self._copies = cases, chain, kept, copies
        self._rates: Floats | None = None
        random = np.random.default_rng(0)
        clause_weights = cases.structure.clause_weights(weights)
        chances, labels = np.tile(cases.chances, (copies, 1)), np.tile(cases.labels, (copies, 1))
        self._links, self.noise = [], np.zeros(len(cases))
        for stage in chain.stages:
            piece = stage.piece
            allowed = ~piece.allowed(labels[:, stage.columns]) @ piece.listing.slots.T == 0
            own = thin(stage, chances[:, stage.signals], allowed, clause_weights, kept, random)
            active = piece.active(own.signals).T.astype(float)
            parts = own.signals.astype(float), active, own.rows, own.chance
            self._links.append(_Link(stage, *parts, allowed.T.astype(float, order="C")))
            self.noise = np.maximum(self.noise, own.noise[: len(cases)])
        self._mixed = any(len(link.rows) > 1 for link in self._links)
        self._anchors = [link.rows[0] for link in self._links]
        if self._mixed:
            self._draw_anchors(clause_weights)
        transitions, tables = self._factors(clause_weights)
        log_sums = chain.messages(transitions, self._anchored(tables)).log_sums
        self.impossible: Bools = np.asarray(np.isinf(log_sums).reshape(2 * copies, -1).any(axis=0))
        for link in self._links:
            # Without labels, they add nothing.
            link.allowed[:, np.tile(self.impossible, copies)] = 1

    def holds_at(self, weights: Floats) -> bool:
        if not self._mixed or len(self._links) == 1:
            return True
        return self._chain.coupling(self.cases.structure.clause_weights(weights)) < TIGHT

    def redrawn(self, weights: Floats) -> "Chained":
        least = _LEAST_IF_TIGHT // (len(self.cases) * len(self._links))
        fresh = Chained(self.cases, self._chain, weights, self._kept, max(self._copies, least))
        return fresh if self._rates is None else fresh.at_rates(self._rates)

    def at_rates(self, rates: Floats) -> Self:
        moved, old, new = copy(self), self.cases.chances, self.cases.chances_at(rates)
        with np.errstate(divide="ignore", invalid="ignore"):
            shifts = np.where(new == old, 0, np.log(new * (1 - old) / (old * (1 - new))))
        shifts = np.tile(shifts, (self._copies, 1))
        moved._rates, moved._links = rates, []
        for link in self._links:
            change = np.einsum("cns,ns->cn", link.signals[link.rows], shifts[:, link.stage.signals])
            moved._links.append(link._replace(chance=link.chance * np.exp(change)))
        return moved

    def at(self, weights: Floats, tally: Floats) -> tuple[Floats, Slope]:
        counts = np.tile(tally / self._copies, self._copies)
        logs, gradient = self._slope(weights, counts)
        values = logs.reshape(self._copies, -1).mean(axis=0)

        def curvature() -> Floats:
            steps = _CURVATURE_STEP * np.eye(len(weights))[self.cases.parameters]
            falls = [
                self._slope(weights - step, counts)[1] - self._slope(weights + step, counts)[1]
                for step in steps
            ]
            total = np.reshape(falls, (len(steps), len(steps))) / (2 * _CURVATURE_STEP)
            return np.asarray((total + total.T) / 2)

        return values, Slope(float(tally @ values), gradient, curvature)

    def _factors(self, weights: Floats) -> tuple[list[Floats], list[Floats]]:
        """Each stage's transition, and the weight of its states under each setting."""
        tables = [
            link.stage.piece.chances(link.active.T, weights[link.stage.piece.clauses])[0]
            for link in self._links
        ]
        return [link.stage.transition(weights) for link in self._links], tables

    def _anchored(self, tables: list[Floats]) -> list[Floats]:
        every = zip(self._links, tables, self._anchors, strict=True)
        return [link.both(table.take(rows, axis=1)) for link, table, rows in every]

    def _draw_anchors(self, weights: Floats) -> None:
        """Gibbs sampling among the kept completions, one stage after another."""
        transitions, tables = self._factors(weights)
        random = np.random.default_rng(1)
        # At first the later stages are mixtures, so that no draw leads to a dead end.
        owns = [
            link.both(np.einsum("scn,cn->sn", table.take(link.rows, axis=1), link.chance))
            for link, table in zip(self._links, tables, strict=True)
        ]
        for _ in range(_SWEEPS):
            later = self._chain.messages(transitions, owns).later
            message = np.ones((1, 2 * len(self._anchors[0])))
            for number, (link, table) in enumerate(zip(self._links, tables, strict=True)):
                entering = transitions[number] @ message
                picked = draw(_Local(link, table, entering * later[number]).fits, random)
                self._anchors[number] = rows = np.take_along_axis(link.rows, picked[None], 0)[0]
                owns[number] = link.both(table.take(rows, axis=1))
                message = link.stage.onward @ (entering * owns[number])
                message /= np.maximum(message.sum(axis=0), _TINY)

    def _slope(self, weights: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """Each copy's log likelihood, and the gradient of their sum with these counts."""
        structure = self.cases.structure
        transitions, tables = self._factors(structure.clause_weights(weights))
        owns = self._anchored(tables)
        messages = self._chain.messages(transitions, owns)
        if not np.isfinite(messages.log_sums).all():
            # Only weights far too large round a likelihood to nothing, and the search turns back.
            return np.full(len(counts), -1 / _TINY), np.zeros(len(self.cases.parameters))
        logs = np.subtract(*_halves(messages.log_sums))
        # Made one at a time, as each is large.
        stages = map(_Local, self._links, tables, messages.rest) if self._mixed else iter(())
        if not counts.any():
            logs = sum((local.log_total for local in stages), logs)
            return logs, np.zeros(len(self.cases.parameters))
        # `met` has, for each stage, how often each state is met under each setting: within the
        # labels, less free. `at_anchor` is what the anchor's own setting adds to that.
        met: list[Floats | float] = [0.0] * len(owns)
        nudged: list[Array] = list(owns)
        at_anchor = messages.rest
        for number, local in enumerate(stages):
            logs += local.log_total
            met[number] = local.met(counts)
            nudged[number] = owns[number] + 1j * COMPLEX_STEP * (local.mean() - owns[number])
        if self._mixed:
            # A stage's completions also move the other stages. The complex step sums that effect
            # over all stages in one pass.
            messages = self._chain.messages(transitions, nudged)
            at_anchor = [rest.imag / COMPLEX_STEP for rest in messages.rest]

        violations, signed = np.zeros(len(structure.shares)), np.append(counts, -counts)
        for number, link in enumerate(self._links):
            stage, settings = link.stage, link.active.shape[1]
            anchored = np.add(*_halves(at_anchor[number] * owns[number] * signed))
            mass = _by_setting(anchored, self._anchors[number], settings) + met[number]
            listed = stage.piece.listing.violated
            violations[stage.piece.clauses] = ((mass @ link.active.T) * listed).sum(axis=0)
            later = messages.later[number] * nudged[number] * signed
            pairs = transitions[number] * (later @ messages.earlier[number].T)
            pairs = pairs.real + pairs.imag / COMPLEX_STEP
            violations[stage.links] = pairs.reshape(-1) @ stage.violated.reshape(pairs.size, -1)
        gradient = -violations @ structure.shares
        return logs, gradient[self.cases.parameters]


class _Local:
    """One stage's completions, with the other stages at the anchor."""

    def __init__(self, link: _Link, table: Floats, rest: Floats) -> None:
        labelled, free = _halves(rest)
        self._link, self._settings = link, table.shape[1]
        self._own = table.take(link.rows, axis=1)  # [state, completion, copy]
        self._rests = np.stack([labelled * link.allowed, free])
        self._sums = np.maximum(np.einsum("scn,ksn->kcn", self._own, self._rests), _TINY)
        self.fits = link.chance * self._sums[0] / self._sums[1]
        total = np.maximum(self.fits.sum(axis=0), _TINY)
        self.log_total, self._factors = np.log(total), self.fits / total / self._sums

    def mean(self) -> Floats:
        """The weight of each state that mixes the completions by their fit: labelled, then free."""
        labelled, free = np.einsum("scn,kcn->ksn", self._own, self._factors)
        return np.hstack([labelled * self._link.allowed, free])

    def met(self, counts: Floats) -> Floats:
        signed = self._rests * np.stack([counts, -counts])[:, None]
        mass = np.einsum("ksn,kcn->scn", signed, self._factors)
        mass *= self._own
        return _by_setting(mass.reshape(len(mass), -1), self._link.rows.reshape(-1), self._settings)


def _halves(both: Array) -> tuple[Array, Array]:
    half = both.shape[-1] // 2
    return both[..., :half], both[..., half:]


def _by_setting(mass: Floats, setting: Ints, settings: int) -> Floats:
    return np.array([np.bincount(setting, row, settings) for row in mass])
