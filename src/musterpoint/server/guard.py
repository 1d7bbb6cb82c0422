"""Who may talk to the server. The same checks guard HTTP and WebSocket."""

import re
import secrets
from dataclasses import dataclass, field
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocket

from musterpoint.common import limits
from musterpoint.common.errors import InputError
from musterpoint.server.protocol.errors import STATUS, Refusal

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::[0-9]{1,5})?")
_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True)
class Access:
    """`hosts` are further names that the server answers to; `origins`, other pages let in."""

    token: str | None = field(default=None, repr=False)
    hosts: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        least = limits.SERVER_TOKEN_LENGTH
        if self.token is not None and not re.fullmatch(rf"[!-~]{{{least},1000}}", self.token):
            raise InputError(f"a token is {least} or more ASCII characters, with no space")
        for host in self.hosts:
            if not re.fullmatch(r"[A-Za-z0-9._-]+", host):
                raise InputError("expected a host name with no port, such as sim.example", host)
        for origin in self.origins:
            scheme, _, host = origin.partition("://")
            if scheme not in ("http", "https") or not _HOST.fullmatch(host):
                raise InputError("expected an origin such as http://localhost:8080", origin)

    def check_source(self, headers: Headers, public: bool) -> None:
        """Refuse a foreign page, whether it calls us by our own name or by one that it controls."""
        host = headers.get("host", "").lower()
        if not self._answers_to(host):
            why = "the server does not answer to this Host; the operator can use --allow-host"
            raise Refusal("forbidden", why)
        origin = headers.get("origin")
        if origin is None:
            foreign = not public and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        else:
            # Some native libraries send the bare host, which a browser never does.
            bare = (host, host.rpartition(":")[0] or host)
            own = (f"http://{host}", f"https://{host}", *bare)
            foreign = origin.lower() not in (*own, *self.origins)
        if foreign:
            why = "this comes from another web page; the operator can use --allow-origin"
            raise Refusal("forbidden", why)

    def check_token(self, headers: Headers) -> None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self.token is not None and not (
            scheme.lower() == "bearer"
            and secrets.compare_digest(given.strip().encode(), self.token.encode())
        ):
            raise Refusal("unauthorized", "send the server's token as Authorization: Bearer TOKEN")

    def _answers_to(self, host: str) -> bool:
        if not (parts := _HOST.fullmatch(host)):
            return False
        name = parts[1] or parts[2]
        if is_loopback(name) or name in map(str.lower, self.hosts):
            return True
        try:
            ip_address(name)
        except ValueError:
            return False
        # Nobody can rebind an address, as they can a name.
        return self.token is not None


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        headers, path = Headers(scope=scope), scope["path"]
        # The page holds no data, and must load in order to ask for the token.
        public = scope.get("method") == "GET" and (path == "/" or path.startswith("/static/"))
        try:
            self._access.check_source(headers, public)
            if not public:
                self._access.check_token(headers)
        except Refusal as refusal:
            return await refuse(refusal, scope, receive, send_marked)
        return await self._app(scope, receive, send_marked)


def refusal_response(refusal: Refusal, drill: str = "", seq: int = 0) -> Response:
    headers = {"www-authenticate": "Bearer"} if refusal.code == "unauthorized" else None
    return Response(refusal.reply(drill, seq), STATUS[refusal.code], headers, "application/json")


async def refuse(refusal: Refusal, scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "websocket":
        await WebSocket(scope, receive, send).send_denial_response(refusal_response(refusal))
    else:
        await refusal_response(refusal)(scope, receive, send)
