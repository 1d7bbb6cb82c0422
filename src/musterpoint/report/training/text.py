"""Training for the terminal."""

from musterpoint.awareness.training.fitting import Training
from musterpoint.common.errors import listing
from musterpoint.report.terminal import format_prose, format_table
from musterpoint.report.training import wording
from musterpoint.report.training.wording import figure


def format_training(training: Training) -> str:
    """The validation, a verdict on each rule, and the reason for each flag."""
    opening = f"{training.profile.name}: {wording.method(training)} Brackets hold 95% intervals."
    parts = [format_prose(opening)]
    if training.results:
        parts += [
            _validation(training),
            "\n".join(map(format_prose, wording.conclusions(training))),
        ]
    parts.append(_rules(training))
    flagged: dict[str, list[str]] = {}
    for verdict in training.verdicts:
        for kind, cause, reason in verdict.flags:
            text = f"{kind}; likelier cause: the {cause}. {reason}"
            flagged.setdefault(text, []).append(str(verdict.weight))
    notes = [f"Rule {listing(names, 20)}: {text}" for text, names in flagged.items()]
    if training.hard_rules:
        names = listing(rule.name for rule in training.hard_rules)
        notes.append(f"Hard rule {names}: broken by {listing(training.impossible) or 'nobody'}.")
    if notes:
        parts.append("\n".join(format_prose(note, "- ") for note in notes))
    return "\n\n".join(parts)


def _validation(training: Training) -> str:
    rows = []
    for result in training.results:
        for rival, name in wording.RIVALS.items():
            one, first = getattr(result, rival), rival == "learned"
            rows.append(
                [
                    wording.query_name(result) if first else "",
                    name,
                    f"{result.outcomes:,}" if first else "",
                    *(figure(loss, 3) for loss in (one.log_loss, one.brier)),
                    *map(figure, (one.auc, one.calibration)),
                ]
            )
    headers = ["held out", "by", "outcomes", "log loss", "Brier", "AUC", "calibration gap"]
    return format_table(headers, rows, left=2)


def _rules(training: Training) -> str:
    rows = [
        [
            str(verdict.weight),
            wording.summary(verdict),
            wording.number(verdict.start),
            figure(verdict.estimate),
            f"{verdict.applied:,}",
            f"{verdict.held:,}",
            figure(verdict.extra_loss, 4),
        ]
        for verdict in training.verdicts
    ]
    headers = ["rule", "verdict", "start", "weight", "applied", "held", "extra loss without it"]
    return format_table(headers, rows, left=2)
