"""Matching a profile's keys to the weights, cues and knowledge of a model."""

from collections.abc import Iterable, Mapping

from musterpoint.awareness.atoms import label, split_atom, timeless
from musterpoint.awareness.profile import Profile
from musterpoint.awareness.site import SITES, load_site
from musterpoint.awareness.vocabulary import Vocabulary
from musterpoint.common.errors import suggestion, warn
from musterpoint.mln import Atom


def warn_of_unused_keys(profile: Profile, vocabulary: Vocabulary, in_use: Iterable[str]) -> None:
    """A profile may speak of a built-in site's constants; any other stranger may be a typo."""
    site = vocabulary.site
    own = [name for names in vocabulary.constants.values() for name in names]
    known = {name.upper() for name in own}
    used = {key.upper() for key in in_use}
    used |= {label(cue).upper() for cue in vocabulary.atoms("cue", 1)}
    # A key may speak of a phase that this model does not reach, if what it sets has phases.
    phased = {timeless(split_atom(key)) for key in used if key.endswith("T0)")}
    heard = {alarm.sound for alarm in site.alarms.values()}
    keys = (*profile.weights, *profile.rates, *profile.knowledge.facts)
    atoms = [split_atom(key.upper()) for key in keys]
    atoms += [
        Atom("sounds", (meaning,))
        for sound, meaning in profile.knowledge.sounds.items()
        if sound in heard and meaning not in site.emergencies
    ]
    for atom in atoms:
        if not atom.args or label(atom) in used or timeless(atom) in phased:
            continue
        strangers = [name for name in timeless(atom).args if name not in known]
        if not strangers or not _built_in_constants().issuperset(strangers):
            message = f"{label(atom)} matches nothing on the site {site.name}"
            warn(message + suggestion(label(atom), used), profile.name)


def _built_in_constants() -> set[str]:
    return {name for site in SITES for kind in load_site(site).constants.values() for name in kind}


def folded(values: Mapping[str, float]) -> dict[str, float]:
    return {key.casefold(): value for key, value in values.items()}


def narrowest(values: Mapping[str, float], keys: Iterable[str], default: float) -> float:
    return next((values[key.casefold()] for key in keys if key.casefold() in values), default)
