"""A piece as a sequence of small stages, solved by passing messages forward and back.

Each signal belongs to one stage, so the unobserved inputs of one stage can be spelt out while
those of the others only shape the messages. Arrays have a row a state and a column a row.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import Array, Bools, Floats, Ints, spans
from musterpoint.mln.batch.pieces import FORBIDDEN, MOST_LISTED_STATES, Piece, listed
from musterpoint.mln.network import Network

WORTH_A_CHAIN = 16  # states
_MOST_LINK_CELLS = 1 << 16
# Past this difference of log weights, the lighter state would round to nothing.
_WIDEST_RANGE = 500


class Stage(NamedTuple):
    """`piece` holds the clauses that need only this stage's variables. The `links` are those that
    also need earlier ones, whose joint value is what the message that comes in is about."""

    piece: Piece
    signals: Ints  # positions among those of the whole piece
    columns: Ints  # likewise, of its outputs
    links: Ints  # positions among the clauses of the whole network
    violated: Floats  # [state, value coming in, link]
    agree: Bools  # [state, value coming in]: on the variables that both hold
    onward: Floats  # [value going on, state]

    @property
    def outputs(self) -> Floats:
        """[output, state]: 1 where it holds."""
        return self.piece.listing.slots[:, self.piece.slots].T

    def chances(self, signals: Bools, weights: Floats) -> Floats:
        """The distribution of its states, were there no other stage, for each row of signals."""
        return self.piece.chances(self.piece.active(signals), weights[self.piece.clauses])[0]

    def transition(self, weights: Floats) -> Floats:
        scores = self.violated @ -np.minimum(weights[self.links], FORBIDDEN)
        scores[~self.agree] = -FORBIDDEN
        return np.asarray(np.exp(scores - scores.max()))


class Messages(NamedTuple):
    """For each stage, scaled so that `rest * own` is the distribution of its states, and
    `transition * outer(later * own, earlier)` that of its states and the value coming in."""

    rest: list[Array]
    earlier: list[Array]
    later: list[Array]
    log_sums: Array


class Chain:
    """No signals can leave a chain's hard clauses without a way to hold."""

    def __init__(self, stages: Sequence[Stage], forgets: bool) -> None:
        self.stages = stages
        self._forgets = forgets
        self.states = sum(stage.piece.state_count for stage in stages)

    @property
    def entangled(self) -> bool:
        """Whether one stage's signals can decide which states are possible in another."""
        pieces = [stage.piece for stage in self.stages]
        return not self._forgets and any(p.gates[:, p.network.hard].any() for p in pieces)

    def is_modest(self, weights: Floats) -> bool:
        """Whether each stage's weights are small enough for sums that are not in log space."""
        return max(self._ranges(weights)) < _WIDEST_RANGE

    def is_safe(self, weights: Floats) -> bool:
        """Whether they stay so even when the evidence of all stages piles up in a message."""
        ranges = self._ranges(weights)
        return (max(ranges) if self._forgets else sum(ranges)) < _WIDEST_RANGE

    def _ranges(self, weights: Floats) -> list[float]:
        sizes = np.nan_to_num(np.abs(weights), posinf=0)
        return [float(sizes[s.piece.clauses].sum() + sizes[s.links].sum()) for s in self.stages]

    def coupling(self, weights: Floats) -> float:
        """Roughly how far a stage can sway the next, from 0 to 1.

        It is Birkhoff's bound for the two heaviest links alone: more are seldom broken at once.
        """
        if not self._forgets:
            return 1.0
        heaviest = [np.sort(np.abs(weights[stage.links]))[-2:].sum() for stage in self.stages]
        return math.tanh(max(heaviest) / 4)

    def messages(self, transitions: Sequence[Array], own: Sequence[Array]) -> Messages:
        """`own` weighs each stage's states. A row that no state fits has a log sum of -inf."""
        message = np.ones((1, own[0].shape[1]), own[0].dtype)
        earlier, entering, totals, scales = [], [], [], []
        for stage, transition, weights in zip(self.stages, transitions, own, strict=True):
            earlier.append(message)
            entering.append(transition @ message)
            message = stage.onward @ (entering[-1] * weights)
            totals.append(message.sum(axis=0))
            scales.append(1 / (totals[-1] + (totals[-1] == 0)))
            message *= scales[-1]
        rest, later = [], []
        for number, stage in reversed(list(enumerate(self.stages))):
            leaving = stage.onward.T @ (message * scales[number])
            rest.append(entering.pop() * leaving)
            later.append(leaving)
            message = transitions[number].T @ (leaving * own[number])
        with np.errstate(divide="ignore"):
            return Messages(rest[::-1], earlier, later[::-1], np.log(np.real(totals)).sum(axis=0))


def chain_of(piece: Piece) -> Chain | None:
    """None if a stage would be too large, or if some signals could make hard clauses clash."""
    network = piece.network
    gated = np.asarray(piece.gates.any(axis=0))
    born, settled = _timeline(piece)
    when = settled[network.literal_clause]
    last, last_gated = born.copy(), born.copy()
    np.maximum.at(last, network.literal_variable, when)
    np.maximum.at(last_gated, network.literal_variable, when * gated[network.literal_clause])

    stages = []
    times = np.unique(np.append(born, settled))
    for time in times.tolist():
        coming, going = (born < time) & (last >= time), (born <= time) & (last > time)
        held = (born == time) | (coming & (going | (last_gated >= time)))
        states = math.prod(network.sizes[held].tolist())
        cells = states * math.prod(network.sizes[coming].tolist())
        if states > MOST_LISTED_STATES or cells > _MOST_LINK_CELLS:
            return None
        stages.append(_stage(piece, settled == time, born == time, coming, held, going))

    hard_links = np.isin(np.concatenate([s.links for s in stages]), piece.clauses[network.hard])
    forgets = not hard_links.any() and all(stage.agree.all() for stage in stages)
    return Chain(stages, forgets) if piece.always_possible else None


def _timeline(piece: Piece) -> tuple[Ints, Ints]:
    """The stage in which each variable first appears, and in which each clause is counted."""
    network = piece.network
    variable, clause = network.literal_variable, network.literal_clause
    settled = np.zeros(len(piece.clauses), np.int64)
    np.maximum.at(settled, clause, piece.stages[variable])
    # All the clauses that one signal switches must be counted together.
    signal, switched = np.nonzero(piece.gates)
    while True:
        latest = np.zeros(len(piece.signals), np.int64)
        np.maximum.at(latest, signal, settled[switched])
        if (latest[signal] == settled[switched]).all():
            break
        np.maximum.at(settled, switched, latest[signal])
    first_use = np.full(len(network.sizes), settled.max(initial=0))
    np.minimum.at(first_use, variable, settled[clause])
    return np.where(piece.stages < 0, first_use, piece.stages), settled


def _stage(
    piece: Piece, counted: Bools, new: Bools, coming: Bools, held: Bools, going: Bools
) -> Stage:
    """`counted` marks its clauses, and the other arguments mark variables."""
    network = piece.network
    inside = network.count(~held[network.literal_variable]) == 0
    local, links = np.flatnonzero(counted & inside), np.flatnonzero(counted & ~inside)
    signals = np.flatnonzero(piece.gates[:, local].any(axis=1))
    columns = np.flatnonzero(new[network.slot_variable[piece.slots]])
    variables = np.flatnonzero(held)
    own, slot_of = _over(network, variables, local)
    part = Piece(
        own,
        piece.clauses[local],
        [piece.signals[signal] for signal in signals],
        np.unique(piece.kinds[signals], return_inverse=True)[1],
        piece.gates[signals][:, local],
        piece.outputs[columns],
        slot_of[piece.slots[columns]],
        np.zeros(len(variables), np.int64),
    )
    # A variable that both comes in and is held appears twice, and the two must agree.
    pairs = listed(_over(network, np.append(variables, np.flatnonzero(coming)), links)[0])
    here, before = np.split(pairs.states, [len(variables)], axis=1)
    agree = (here[:, coming[held]] == before[:, held[coming]]).all(axis=1)
    shape = part.state_count, len(agree) // part.state_count
    value = np.zeros(part.state_count, np.int64)
    for size, taken in zip(network.sizes[going], part.listing.states.T[going[held]], strict=True):
        value = value * size + taken
    onward = (np.arange(value.max() + 1)[:, None] == value).astype(float)
    violated = pairs.violated.reshape(*shape, len(links))
    return Stage(
        part, signals, columns, piece.clauses[links], violated, agree.reshape(shape), onward
    )


def _over(network: Network, variables: Ints, clauses: Ints) -> tuple[Network, Ints]:
    """These clauses as a network of just these variables, and each old slot's place in it."""
    slots = spans(network.offsets[variables], network.sizes[variables])
    slot_of = np.zeros(network.offsets[-1], np.int64)
    slot_of[slots] = np.arange(len(slots))
    kept = network.select(clauses)
    literals = (slot_of[kept.literals >> 1] << 1) | (kept.literals & 1)
    return Network(network.sizes[variables], kept.starts, literals, kept.weights), slot_of
