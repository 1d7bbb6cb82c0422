"""What the tests of small models share."""

import math

import pytest

from musterpoint import mln
from musterpoint.mln.inference.problem import pose

HEAD = "t = {A, B}\nn = {1, ..., 3}\nP(t)\nQ(t)\nN(n)\nCol(t, n!)\n"
LIKELY = pytest.approx(1 / (1 + math.exp(-1)))


def network_of(model, evidence="", queries="P"):
    parsed = mln.parse_model(model)
    return pose(parsed, mln.parse_evidence(parsed, evidence), queries).network
