import pytest
from click.testing import CliRunner

from musterpoint import mln
from musterpoint.cli.main import cli


@pytest.fixture
def ask():
    """Inference from text, as a dictionary of probabilities or with `full` as the result."""

    def run(model, evidence, queries, call=mln.infer, full=False, **settings):
        parsed = mln.parse_model(model, "m.mln")
        facts = mln.parse_evidence(parsed, evidence, "e.db")
        result = call(parsed, facts, queries, mln.Settings(**settings))
        return result if full else {atom: result[atom] for atom in result.atoms}

    return run


@pytest.fixture
def command():
    return lambda *words: CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)
