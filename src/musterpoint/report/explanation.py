"""An explanation for the terminal."""

from musterpoint.awareness.explanation.person import Explanation
from musterpoint.awareness.vocabulary import label
from musterpoint.report.terminal import format_prose


def format_explanation(explanation: Explanation) -> str:
    title = f"{explanation.participant}, as estimated by the {explanation.profile} profile"
    blocks = [format_prose(title)]
    for heading, sentences, query in explanation.paragraphs():
        lines = [format_prose(heading if query is None else f"{heading}  [{label(query)}]")]
        blocks.append("\n".join(lines + [format_prose(text, "  - ") for text in sentences]))
    note = "Each effect is that of one cue with the others unchanged, so effects need not add up."
    return "\n\n".join([*blocks, format_prose(note)])
