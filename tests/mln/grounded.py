from musterpoint import mln
from musterpoint.mln.inference.problem import pose


def network_of(model, evidence="", queries="P"):
    parsed = mln.parse_model(model)
    return pose(parsed, mln.parse_evidence(parsed, evidence), queries).network
