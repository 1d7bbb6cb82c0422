"""Saving as JSON, for whatever can give itself as plain data."""

import json
from abc import ABC, abstractmethod
from typing import Any, Self

from musterpoint.common.files import PathLike, write_text
from musterpoint.common.settings import Table, read_json


class Stored(ABC):
    @abstractmethod
    def to_data(self) -> dict[str, Any]: ...

    @classmethod
    @abstractmethod
    def from_data(cls, data: object, source: str = "") -> Self: ...

    def save(self, path: PathLike) -> None:
        write_text(path, json.dumps(self.to_data()) + "\n")

    @classmethod
    def load(cls, path: PathLike) -> Self:
        file = read_json(path)
        return cls.from_data(file.data, file.source)

    def __reduce__(self) -> tuple[Any, ...]:
        """Minds hold caches, which cannot be copied or sent to another process."""
        return self.from_data, (self.to_data(),)


def saved_file(data: object, source: str, kind: str, newest: int) -> Table:
    """Saved data whose version and kind have been checked."""
    file = Table(data, source)
    file.format(newest)
    if file.raw("kind", None) != kind:
        raise file.error(f"this is not a saved {kind}")
    return file
