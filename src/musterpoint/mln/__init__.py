"""Markov logic: Alchemy's files, exact and sampled inference, and weight learning."""

from typing import TYPE_CHECKING

from musterpoint.common.lazy import exports

if TYPE_CHECKING:
    from musterpoint.mln.arrays import FALSE, TRUE, UNKNOWN, UNOBSERVED
    from musterpoint.mln.batch.compiled import Compiled, Parameter, compile_model
    from musterpoint.mln.batch.evaluator import Estimate, Evaluator
    from musterpoint.mln.batch.structure import RowConflict
    from musterpoint.mln.inference.api import infer, most_probable
    from musterpoint.mln.inference.results import BestState, Marginals
    from musterpoint.mln.learning.data.databases import Database, read_training
    from musterpoint.mln.learning.learner import learn_weights
    from musterpoint.mln.learning.learnt import Learnt
    from musterpoint.mln.learning.newton import Fit, Prior
    from musterpoint.mln.learning.rows.likelihood import Likelihood
    from musterpoint.mln.learning.settings import Learning
    from musterpoint.mln.settings import Settings
    from musterpoint.mln.syntax.evidence import Evidence
    from musterpoint.mln.syntax.evidence_file import parse_evidence, read_evidence
    from musterpoint.mln.syntax.formulas import Atom
    from musterpoint.mln.syntax.model import Model
    from musterpoint.mln.syntax.model_file import parse_model, read_model
else:
    __getattr__ = exports(
        __name__,
        {
            "arrays": ["FALSE", "TRUE", "UNKNOWN", "UNOBSERVED"],
            "batch.compiled": ["Compiled", "Parameter", "compile_model"],
            "batch.evaluator": ["Estimate", "Evaluator"],
            "batch.structure": ["RowConflict"],
            "inference.api": ["infer", "most_probable"],
            "inference.results": ["BestState", "Marginals"],
            "settings": ["Settings"],
            "learning.data.databases": ["Database", "read_training"],
            "learning.learner": ["learn_weights"],
            "learning.settings": ["Learning"],
            "learning.learnt": ["Learnt"],
            "learning.newton": ["Fit", "Prior"],
            "learning.rows.likelihood": ["Likelihood"],
            "syntax.evidence": ["Evidence"],
            "syntax.evidence_file": ["parse_evidence", "read_evidence"],
            "syntax.formulas": ["Atom"],
            "syntax.model": ["Model"],
            "syntax.model_file": ["parse_model", "read_model"],
        },
    )

__all__ = [
    "FALSE",
    "TRUE",
    "UNKNOWN",
    "UNOBSERVED",
    "Atom",
    "BestState",
    "Compiled",
    "Database",
    "Estimate",
    "Evaluator",
    "Evidence",
    "Fit",
    "Learning",
    "Learnt",
    "Likelihood",
    "Marginals",
    "Model",
    "Parameter",
    "Prior",
    "RowConflict",
    "Settings",
    "compile_model",
    "infer",
    "learn_weights",
    "most_probable",
    "parse_evidence",
    "parse_model",
    "read_evidence",
    "read_model",
    "read_training",
]
