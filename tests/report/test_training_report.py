import re
from xml.etree import ElementTree

import polars as pl
import pytest

from musterpoint.awareness import Validation, train, train_groups
from musterpoint.awareness.article import PARTICIPANTS
from musterpoint.report.training.page import training_html
from musterpoint.report.training.text import format_training


def test_the_page_is_offline_and_keeps_text_as_text():
    frame = pl.read_csv(PARTICIPANTS).with_columns(group=pl.format("<b>{}</b>", "group"))
    training = train(frame, name="<script>x</script>")
    page = training_html(training, train_groups(frame, "group"))
    assert "<script" not in page
    assert "<b>1</b>" not in page
    assert "Group &lt;b&gt;2&lt;/b&gt;" in page
    assert not re.search(r"https?:|src=|@import|\bnan\b|\binf\b", page)
    weights, *others = map(ElementTree.fromstring, re.findall(r"<svg.*?</svg>", page, re.DOTALL))
    places = [float(point.get("cx")) for point in weights.iter("circle")]
    pairs = sorted(zip((v.estimate.value for v in training.verdicts), places, strict=True))
    assert [place for _, place in pairs] == sorted(places)
    assert len(others) > len(training.results)


@pytest.mark.parametrize(
    ("people", "method", "phrase"),
    [
        (1, "kfold", "Not validated: that takes two people"),
        (2, "kfold", "2-fold cross-validation (seed"),
        (5, "split", "an 80/20 split"),
        (5, "none", "Not validated."),
    ],
)
def test_tiny_sheets_are_reported_as_they_were_validated(people, method, phrase):
    training = train(pl.read_csv(PARTICIPANTS).head(people), validation=Validation(method))
    for text in (format_training(training), training_html(training)):
        assert phrase in text
        assert not re.search(r"\b(nan|inf)\b", text)
