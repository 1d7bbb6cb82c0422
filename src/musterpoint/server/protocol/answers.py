"""Recent answers, so that a message sent again is applied once and answered alike."""

from collections import OrderedDict
from dataclasses import dataclass, field
from hashlib import blake2b

from musterpoint.common import limits
from musterpoint.server.protocol.errors import Refusal
from musterpoint.server.protocol.messages import Message


@dataclass
class _Sender:
    """One client's messages about one drill. Numbers up to `forgotten` are never applied again."""

    answers: dict[int, tuple[bytes, bytes]] = field(default_factory=dict)
    size: int = 0
    forgotten: int = 0


def digest(message: Message) -> bytes:
    return blake2b(message.__pydantic_serializer__.to_json(message), digest_size=16).digest()


class Answers:
    """Each sender has its own share, so a busy one cannot push out another's latest answer."""

    def __init__(self) -> None:
        self._senders: OrderedDict[tuple[str, str], _Sender] = OrderedDict()
        self.size = 0

    def find(self, message: Message, content: bytes) -> bytes | None:
        """The earlier answer, or None if the message is new."""
        if (sender := self._senders.get((message.client, message.drill))) is None:
            return None
        if message.seq in sender.answers:
            earlier, answer = sender.answers[message.seq]
            if earlier != content:
                raise Refusal("conflict", f"another message had the number {message.seq}", "seq")
            return answer
        if message.seq <= sender.forgotten:
            why = f"message {message.seq} is too old to answer again, and was not applied again"
            raise Refusal("forgotten", why, "seq")
        return None

    def keep(self, message: Message, content: bytes, answer: bytes) -> None:
        key = (message.client, message.drill)
        sender = self._senders.setdefault(key, _Sender())
        self._senders.move_to_end(key)
        sender.answers[message.seq] = content, answer
        sender.size += len(answer)
        self.size += len(answer)
        while len(sender.answers) > 1 and (
            len(sender.answers) > limits.SERVER_ANSWERS or sender.size > limits.SERVER_SENDER_BYTES
        ):
            self._forget_oldest(sender)
        if len(self._senders) > limits.SERVER_SENDERS:
            self.size -= self._senders.popitem(last=False)[1].size
        for quiet in self._senders.values():
            if self.size <= limits.SERVER_ANSWER_BYTES or quiet is sender:
                break
            while quiet.answers:
                self._forget_oldest(quiet)

    def _forget_oldest(self, sender: _Sender) -> None:
        oldest = min(sender.answers)
        size = len(sender.answers.pop(oldest)[1])
        sender.forgotten = max(sender.forgotten, oldest)
        sender.size -= size
        self.size -= size
