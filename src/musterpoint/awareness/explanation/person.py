"""One person's explanation, and its wording."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from musterpoint.awareness.explanation.findings import Belief, Change, Effect, Missed
from musterpoint.awareness.vocabulary import Vocabulary, label, phase_of
from musterpoint.common.errors import InputError, capital
from musterpoint.mln import Atom

_WORTH_TELLING, _HELD = 0.05, 0.9
_MOST_NAMED = 4


class Paragraph(NamedTuple):
    heading: str
    sentences: list[str]
    query: Atom | None = None


@dataclass(frozen=True, eq=False)
class Explanation:
    """Effects are each cue's own, with the others held as they were, so they need not add up."""

    participant: str
    profile: str
    vocabulary: Vocabulary
    beliefs: tuple[Belief, ...]
    best_missed: Missed | None
    changes: tuple[Change, ...] = ()

    def belief(self, query: str) -> Belief:
        """The belief written like "HES(FIRE,T0)"."""
        atom = self.vocabulary.parse(query)
        for belief in self.beliefs:
            if belief.query == atom:
                return belief
        raise InputError(f"{label(atom)} is not among the beliefs that were assessed")

    def paragraphs(self) -> list[Paragraph]:
        """The explanation in plain words: any what-if, each belief, then the best missed cue."""
        told = [belief for belief in self.beliefs if _matters(belief)]
        paragraphs = [Paragraph("What if", list(self._what_if()))] if self.changes else []
        paragraphs += [
            Paragraph(self._heading(belief), list(self._reasons(belief)), belief.query)
            for belief in told
        ]
        if rest := [belief for belief in self.beliefs if not _matters(belief)]:
            lines = [f"{self._heading(belief)}." for belief in rest]
            paragraphs.append(Paragraph("Little moved by this person's cues", lines))
        return [
            *paragraphs,
            Paragraph("The missed cue that would have helped most", [self._best()]),
        ]

    def __str__(self) -> str:
        return "\n\n".join("\n  ".join([p.heading, *p.sentences]) for p in self.paragraphs())

    def to_data(self) -> dict[str, Any]:
        """The findings as plain values, ready for JSON."""
        return {
            "participant": self.participant,
            "profile": self.profile,
            "changes": _plain(self.changes),
            "beliefs": _plain(self.beliefs),
            "best_missed": _plain(self.best_missed),
        }

    def _heading(self, belief: Belief) -> str:
        notes = []
        if belief.before is not None:
            notes.append(f"was {belief.before:.2f}")
        if belief.observed is not None:
            notes.append(f"observed: {'yes' if belief.observed else 'no'}")
        statement = capital(self.vocabulary.says(belief.query, phase=True))
        heading = f"{statement}: {belief.probability:.2f}"
        return f"{heading} ({'; '.join(notes)})" if notes else heading

    def _what_if(self) -> Iterator[str]:
        states = {True: "yes", False: "no", None: "not observed"}
        for cue, before, after in self.changes:
            noun = capital(self.vocabulary.noun(cue, phase=True))
            was = "as recorded" if before is after else f"instead of {states[before]}"
            yield f"{noun}: {states[after]}, {was}."

    def _reasons(self, belief: Belief) -> Iterator[str]:
        for effects in _equal_runs(belief.effects):
            change, cues = effects[0].change, [effect.cue for effect in effects]
            moved = f"{'raised' if change > 0 else 'lowered'} it by {abs(change):.2f}"
            without = "it" if len(cues) == 1 else "any one of these"
            yield (
                f"{capital(self._names(cues, belief))} {moved}; "
                f"without {without} the estimate would be {effects[0].if_false:.2f}."
            )
        if belief.backers:
            names = self._names(belief.backers, belief, "or")
            yield (
                f"{capital(names)} would raise it alone, but other cues say the same; "
                f"with nothing perceived it would be {belief.baseline:.2f}."
            )
        if not belief.effects and not belief.backers:
            yield "No single cue that they showed moves it."
        helpful = [effect for effect in belief.missed if effect.change > 0]
        if belief.right and helpful and belief.probability < _HELD:
            effects = _equal_runs(helpful)[0]
            names = self._names([effect.cue for effect in effects], belief, "or")
            change, after = effects[0].change, effects[0].if_true
            yield f"Missed: {names} would have raised it by {change:.2f}, to {after:.2f}."
        for effect in belief.unobserved:
            if abs(effect.change) >= _WORTH_TELLING:
                yield (
                    f"Not observed: {self._names([effect.cue], belief)}; "
                    f"the estimate is {effect.if_true:.2f} if so and {effect.if_false:.2f} if not."
                )

    def _best(self) -> str:
        if (best := self.best_missed) is None:
            return "No single missed cue would have helped noticeably."
        words = self.vocabulary
        return (
            f"{capital(words.noun(best.cue, phase=True))} would have raised the estimate that "
            f"they {words.says(best.query, phase=phase_of(best.query) != phase_of(best.cue))} "
            f"from {best.before:.2f} to {best.after:.2f}."
        )

    def _names(self, cues: Sequence[Atom], belief: Belief, joint: str = "and") -> str:
        phase = phase_of(belief.query)
        names = [self.vocabulary.noun(cue, phase_of(cue) != phase) for cue in cues]
        if len(names) > _MOST_NAMED + 1:
            others = f"{len(names) - _MOST_NAMED} other cues"
            names[_MOST_NAMED:] = [f"any of {others}" if joint == "or" else others]
        *first, last = names
        return f"{', '.join(first)} {joint} {last}" if first else last


def _matters(belief: Belief) -> bool:
    reference = belief.baseline if belief.before is None else belief.before
    moves = [effect.change for effect in (*belief.effects, *belief.unobserved)]
    moved = max(map(abs, [belief.probability - reference, *moves])) >= _WORTH_TELLING
    return moved or belief.right or belief.observed is not None


def _equal_runs(effects: Sequence[Effect]) -> list[list[Effect]]:
    """Cues that work only together have the same effect, and share a sentence."""
    runs: dict[float, list[Effect]] = {}
    for effect in effects:
        runs.setdefault(round(effect.change, 5), []).append(effect)
    return list(runs.values())


def _plain(value: Any) -> Any:
    if isinstance(value, Atom):
        return label(value)
    if hasattr(value, "_asdict"):
        return {name: _plain(part) for name, part in value._asdict().items()}
    return [_plain(part) for part in value] if isinstance(value, tuple) else value
