"""Draw how simulated people improve over ten drills, told the truth after each.

Run it from a checkout: python scripts/learning_curve.py [FILE.svg]
"""

import sys
from pathlib import Path

import numpy as np

from musterpoint.awareness import Agent, Profile, Stimulus, load_profile
from musterpoint.common.files import write_text

DRILLS, PEOPLE = 10, 200
# Each phase is an alarm, its announcement ten seconds later, and what it really was.
FIRE_DRILL = [("GPA", "PA_GPA", "FIRE"), ("PAPA", "PA_PAPA", "EVACUATE")]
GAS_DRILL = [("GAS_ALARM", "PA_GAS", "TOXIC_GAS"), ("PAPA", "PA_PAPA", "EVACUATE")]


def curve(profile: Profile, site: str, phases: list[tuple[str, str, str]]) -> np.ndarray:
    """For each drill, the share of phases that people understood within a minute."""
    understood = np.zeros(DRILLS)
    for person in range(PEOPLE):
        agent, time = Agent(f"P{person}", profile, site), 0
        for drill in range(DRILLS):
            for alarm, announcement, truth in phases:
                agent.step(time, [Stimulus("alarm", alarm)])
                agent.step(time + 10, [Stimulus("announcement", announcement)])
                time += 60
                understood[drill] += agent.step(time).emergency == truth
            agent.debrief([truth for *_, truth in phases])
    return understood / PEOPLE / len(phases)


def chart(curves: dict[str, np.ndarray]) -> str:
    def x(drill: int) -> int:
        return 60 + 45 * drill

    def y(share: float) -> int:
        return round(260 - 220 * share)

    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 310" font-family="sans-serif"'
        ' font-size="13"><rect width="640" height="310" fill="white"/>',
        '<text x="20" y="22" font-weight="bold">Phases understood, by simulated people</text>',
        f'<text x="{x(4)}" y="300">Drill</text>',
    ]
    for share in (0, 0.25, 0.5, 0.75, 1):
        parts.append(f'<path d="M{x(0)} {y(share)}H{x(DRILLS - 1)}" stroke="#ddd"/>')
        parts.append(f'<text x="50" y="{y(share) + 4}" text-anchor="end">{share:.0%}</text>')
    parts += [
        f'<text x="{x(n)}" y="280" text-anchor="middle">{n + 1}</text>' for n in range(DRILLS)
    ]
    for (name, shares), colour in zip(curves.items(), ("#0b62a4", "#b4500a"), strict=True):
        points = " ".join(f"{x(n)},{y(share)}" for n, share in enumerate(shares))
        parts.append(
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="3"/>'
        )
        parts.append(
            f'<text x="{x(DRILLS - 1) + 10}" y="{y(shares[-1]) + 4}" fill="{colour}">{name}</text>'
        )
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    transferred = load_profile("trained").with_alarms_of("platform")
    curves = {
        "Novice": curve(load_profile("novice"), "platform", FIRE_DRILL),
        "Transferred worker": curve(transferred, "gas-platform", GAS_DRILL),
    }
    for name, shares in curves.items():
        print(f"| {name} | {' | '.join(f'{share:.0%}' for share in shares)} |")
    default = Path(__file__).parents[1] / "docs" / "images" / "learning-curve.svg"
    write_text(sys.argv[1] if sys.argv[1:] else default, chart(curves))
