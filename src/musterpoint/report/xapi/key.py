"""The secret that turns names into opaque accounts.

A bare hash would not do: anyone with the crew list could hash each name and match them up.
"""

import hmac
import json
import os
import re
import secrets
import tempfile
import uuid
from dataclasses import dataclass, field
from pathlib import Path

from musterpoint.common.errors import InputError
from musterpoint.common.files import PathLike
from musterpoint.common.settings import read_toml

FORMAT = 1
_TEXT = """\
# Musterpoint's key for xAPI accounts. Keep it private, and keep a copy:
# with another key, everybody gets another account.
format = {format}
secret = "{secret}"
"""


@dataclass(frozen=True)
class XapiKey:
    secret: bytes = field(repr=False)

    @classmethod
    def load(cls, path: PathLike) -> "XapiKey":
        file = read_toml(path)
        file.format(FORMAT)
        file.only("format", "secret")
        if not re.fullmatch("[0-9a-fA-F]{64}", secret := file.text("secret").strip()):
            raise file.error(
                "expected 64 hexadecimal digits; restore the key from a copy", "secret"
            )
        return cls(bytes.fromhex(secret))

    @classmethod
    def create(cls, path: PathLike) -> "XapiKey":
        """Save a new random key that only its owner can read. It never replaces a file."""
        key = cls(secrets.token_bytes(32))
        try:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=Path(path).parent) as folder:
                with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as file:
                    file.write(_TEXT.format(format=FORMAT, secret=key.secret.hex()))
                    file.flush()
                    os.fsync(file.fileno())
                # Unlike a rename, a link fails where there is a key already.
                os.link(file.name, path)
        except OSError as error:
            raise InputError(f"cannot make a key: {error.strerror}", os.fspath(path)) from None
        return key

    def account(self, identity: str) -> str:
        """The opaque account name of one of a drill's `identities`."""
        return self._digest("account", identity).hex()

    def uuid(self, purpose: str, content: object) -> str:
        """The same UUID for the same JSON content, which it does not give away."""
        return str(uuid.UUID(bytes=self._digest(purpose, content), version=4))

    def _digest(self, purpose: str, content: object) -> bytes:
        message = json.dumps([purpose, content], sort_keys=True).encode()
        return hmac.digest(self.secret, message, "sha256")[:16]
