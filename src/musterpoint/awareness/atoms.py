"""How one person's atoms, and their phases, are written."""

import re

from musterpoint.common.errors import InputError
from musterpoint.mln import Atom


def label(atom: Atom) -> str:
    """The atom as a column heading: `L(GPA,T0)`, `HSES`."""
    return f"{atom.predicate}({','.join(atom.args)})" if atom.args else atom.predicate


def phase_name(phase: int) -> str:
    return f"T{phase}"


def phase_of(atom: Atom) -> int | None:
    """The number of the atom's phase, or None if it holds for the whole emergency."""
    last = atom.args[-1] if atom.args else ""
    return int(last[1:]) if last[:1] == "T" and last[1:].isdecimal() else None


def timeless(atom: Atom) -> Atom:
    """The atom without its phase."""
    return atom if phase_of(atom) is None else Atom(atom.predicate, atom.args[:-1])


def split_atom(text: str) -> Atom:
    """Split `Name(A, B)` or `Name` into its parts, without checking that they exist."""
    if not (parts := re.fullmatch(r"([^()]+)(?:\(([^()]*)\))?", text.strip())):
        raise InputError(f"cannot read {text[:100]!r}; expected the form Name(A,B)")
    inside = (parts[2] or "").strip()
    args = tuple(arg.strip() for arg in re.split("[,;]", inside)) if inside else ()
    return Atom(parts[1].strip(), args)
