"""Spreads the bits of 64-bit values, alike for Python integers and for arrays of `uint64`."""

from typing import Any

MASK = (1 << 64) - 1


def mix(x: Any) -> Any:
    """The finaliser of SplitMix64."""
    x = ((x ^ (x >> 30)) * 0xBF58476D1CE4E5B9) & MASK
    x = ((x ^ (x >> 27)) * 0x94D049BB133111EB) & MASK
    return x ^ (x >> 31)
