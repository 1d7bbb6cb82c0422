"""Perception, Endsley's first level: whether a signal is noticed and followed, and how late.

Every draw is a hash of the seed, the agent's name, the signal and the time, so it does not
depend on other agents or on earlier draws. The arithmetic has no branches: the same code serves
one agent with Python numbers and a crew with arrays.
"""

from hashlib import blake2b
from typing import Any

from musterpoint.awareness.attention import CHANNELS, Attention
from musterpoint.common.hashing import MASK, mix

# A signal that is sent again within one glance gets the same draw, whatever the host's frame rate.
GLANCE_SECONDS = 10.0
# Whoever is distracted during an alarm tends to miss its announcement too. This is how often
# each channel uses the draw of the whole phase in place of its own.
_SHARING = (0.85, 0.85, 0.0)
_ODD = 0x9E3779B97F4A7C15

Values = Any  # a number, or an array with one for each agent


def name_key(name: str) -> int:
    return int.from_bytes(blake2b(name.encode(errors="replace"), digest_size=8).digest(), "little")


def agent_key(name: Values, seed: Values) -> Values:
    """Combine the key of a name with a seed, both of 64 bits."""
    return mix(name ^ mix((seed + _ODD) & MASK))


def figures(attention: Attention) -> tuple[tuple[float, ...], ...]:
    """The numbers that `perceive` takes, for each channel."""
    channels = (getattr(attention, name) for name in CHANNELS)
    return tuple(
        (*channel.notice, *channel.follow, channel.delay, attention.escalation_stress, sharing)
        for channel, sharing in zip(channels, _SHARING, strict=True)
    )


def perceive(
    channel: Values,
    key: Values,
    signal_key: Values,
    glance: Values,
    opened: Values,
    escalated: Values,
    stress: Values,
    busy: Values,
) -> tuple[Values, Values, Values]:
    """Return (noticed, followed, delay). `opened` is the glance in which the phase began."""
    notice, notice_strained, follow, follow_strained, delay, escalation_stress, sharing = channel
    load = 1 - (1 - stress) * (1 - busy) * (1 - escalated * escalation_stress)
    bits = mix(((key ^ signal_key) + glance * _ODD) & MASK)
    shared = _uniform(bits >> 48) < sharing
    of_phase = _uniform(mix((key + opened * _ODD) & MASK))
    alertness = shared * of_phase + (1 - shared) * _uniform(bits)
    lag = _uniform(bits >> 32)
    return (
        alertness < notice + (notice_strained - notice) * load,
        _uniform(bits >> 16) < follow + (follow_strained - follow) * load,
        # From half the median to 4.5 times it, with the long tail that response times have.
        delay * (1 + load) * (0.5 + 4 * lag * lag * lag),
    )


def _uniform(bits: Values) -> Values:
    return (bits & 0xFFFF) / 0x10000
