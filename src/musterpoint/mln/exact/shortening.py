"""Splits long clauses, so that one clause over n variables no longer costs 2^n cells."""

import numpy as np

from musterpoint.mln.arrays import Bools, owners, spans, starts_of
from musterpoint.mln.network import Network

_LONG_CLAUSE, _SMALL_COMPONENT, _FAN = 10, 20, 3
_LONG_LITERALS_A_VARIABLE, _LONG_LITERALS = 8, 500


def _is_long(network: Network) -> Bools:
    large = np.bincount(network.component) > _SMALL_COMPONENT
    return np.asarray((network.lengths > _LONG_CLAUSE) & large[network.clause_component])


def too_tangled(network: Network) -> Bools:
    """The components whose long clauses overlap too much for splitting to help."""
    variables, long = np.bincount(network.component), _is_long(network)
    literals = np.bincount(network.clause_component[long], network.lengths[long], len(variables))
    return literals > _LONG_LITERALS_A_VARIABLE * variables + _LONG_LITERALS


def shortened(network: Network) -> Network:
    """Replace runs of literals in long clauses by helper variables that equal their disjunction.

    The distribution stays the same. The helpers and their hard clauses come last.
    """
    long = _is_long(network)
    while long.any():
        runs = np.where(long, network.lengths // _FAN, 0)
        taken = spans(network.starts[:-1], runs * _FAN)
        members = network.literals[taken].reshape(-1, _FAN)
        # "Is not false" and "is not true", for each helper.
        holds = 2 * (network.offsets[-1] + 2 * np.arange(len(members)))
        fails = holds + 2
        stay = np.ones(len(network.literals), bool)
        stay[taken] = False
        clause = np.append(network.literal_clause[stay], owners(runs))
        literals = np.append(network.literals[stay], holds)[np.argsort(clause, kind="stable")]
        sizes = np.append(network.sizes, np.full(len(members), 2))
        lengths = network.lengths - runs * (_FAN - 1)
        network = Network(sizes, starts_of(lengths), literals.astype(np.int32), network.weights)
        some = np.column_stack([members, fails]).reshape(-1)
        network = network.extended(np.full(len(members), _FAN + 1), some, np.inf)
        each = np.column_stack([members.reshape(-1) ^ 1, np.repeat(holds, _FAN)]).reshape(-1)
        network = network.extended(np.full(members.size, 2), each, np.inf)
        long = np.pad(long, (0, len(network.weights) - len(long))) & (network.lengths > _FAN)
    return network
