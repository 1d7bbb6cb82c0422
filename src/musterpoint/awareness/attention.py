"""A profile's figures for perception: what is noticed, what is taken in, and how late."""

from typing import Any, NamedTuple

from musterpoint.common.settings import Table

CHANNELS = ("alarm", "announcement", "threat")
_LONGEST_DELAY = 3600


class Channel(NamedTuple):
    """Each chance is a pair: when calm, and when fully stressed or busy.

    To follow an announcement is to take in its words; to follow an alarm is to recall what it
    calls for. A threat is only noticed. `delay` is the median, in seconds, when calm.
    """

    notice: tuple[float, float]
    follow: tuple[float, float]
    delay: float


class Attention(NamedTuple):
    """`escalation_stress` sets in with the second phase. Beliefs over `conviction` are acted on."""

    alarm: Channel
    announcement: Channel
    threat: Channel
    escalation_stress: float
    conviction: float

    def to_data(self) -> dict[str, Any]:
        data = self._asdict()
        for name in CHANNELS:
            notice, follow, delay = data[name]
            data[name] = {"notice": list(notice), "follow": list(follow), "delay": delay}
        del data["threat"]["follow"]
        return data


_SURE = Channel((1.0, 1.0), (1.0, 1.0), 0.0)
PERFECT = Attention(_SURE, _SURE, _SURE, 0.0, 0.5)


def attention_from(table: Table, base: Attention) -> Attention:
    table.only(*Attention._fields)
    return Attention(
        _channel(table.table("alarm"), base.alarm, Channel._fields),
        _channel(table.table("announcement"), base.announcement, Channel._fields),
        _channel(table.table("threat"), base.threat, ("notice", "delay")),
        table.number("escalation_stress", base.escalation_stress, 0, 1),
        table.number("conviction", base.conviction, 0.5, 1),
    )


def _channel(table: Table, base: Channel, keys: tuple[str, ...]) -> Channel:
    table.only(*keys)

    def chances(key: str, default: tuple[float, float]) -> tuple[float, float]:
        values = table.numbers(key, default)
        if len(values) not in (1, 2) or not all(0 <= value <= 1 for value in values):
            raise table.error("expected a chance from 0 to 1, or two: [calm, stressed]", key)
        return values[0], values[-1]

    return Channel(
        chances("notice", base.notice),
        chances("follow", base.follow),
        table.number("delay", base.delay, 0, _LONGEST_DELAY),
    )
