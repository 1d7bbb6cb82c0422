"""Messages over HTTP and WebSocket: bounded, parsed and refused in the same way on both."""

import codecs
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from fastapi import Request, Response, WebSocket, WebSocketDisconnect
from pydantic import BaseModel
from pydantic_core import from_json
from starlette.requests import ClientDisconnect

from musterpoint.common import limits
from musterpoint.common.errors import listing
from musterpoint.server.guard import refusal_response, refuse
from musterpoint.server.hosting.service import OPERATIONS, Service
from musterpoint.server.protocol.errors import Refusal, check_values, refusal, too_large
from musterpoint.server.routes import JSON, Handler, Routes

M = TypeVar("M", bound=BaseModel)


async def read_body(request: Request, most: int = limits.SERVER_MESSAGE_BYTES) -> bytes:
    """Counted as it arrives, since a chunked body states no length."""
    stated = request.headers.get("content-length", "")
    if stated.isdecimal() and int(stated) > most:
        raise too_large(most)
    body = bytearray()
    try:
        async for chunk in request.stream():
            if len(body) + len(chunk) > most:
                raise too_large(most)
            body += chunk
    except ClientDisconnect:
        raise Refusal("bad_message", "the body was cut short") from None
    return bytes(body)


def parse(text: bytes) -> dict[str, Any]:
    check_values(text, limits.SERVER_MESSAGE_VALUES)
    try:
        data = from_json(text.removeprefix(codecs.BOM_UTF8))
    except ValueError as error:
        raise Refusal("bad_message", f"this is not valid JSON: {error}") from None
    if not isinstance(data, dict):
        raise Refusal("bad_message", "a message is one JSON object")
    return data


async def read_message(request: Request, model: type[M]) -> M:
    return model.model_validate(parse(await read_body(request) or b"{}"))


def read_query(request: Request, model: type[M]) -> M:
    return model.model_validate({**request.query_params, **request.path_params})


def add_operations(routes: Routes, service: Service) -> None:
    for name, operation in OPERATIONS.items():
        routes.add(
            "POST" if operation.changes else "GET",
            operation.path,
            _over_http(service, name),
            name,
            operation.reply,
            body=operation.message if operation.changes else None,
            query=None if operation.changes else operation.message,
            description=operation.run.__doc__,
        )
    routes.router.add_api_websocket_route("/socket", _over_socket(service))


def _over_http(service: Service, name: str) -> Handler:
    most = limits.SERVER_UPLOAD_BYTES if name == "restore" else limits.SERVER_MESSAGE_BYTES

    async def handle(request: Request) -> Response:
        data: dict[str, Any] = dict(request.query_params)
        try:
            if request.method == "POST":
                if data:
                    raise Refusal("bad_message", "this message's fields go in a JSON body")
                data = parse(await read_body(request, most) or b"{}")
            for field, value in {"type": name, **request.path_params}.items():
                if data.get(field, "") not in ("", value):
                    raise Refusal("bad_message", f"{field} differs from the path", field)
                data[field] = value
            return Response(await _answer(service, data), media_type=JSON)
        except Exception as error:
            return refusal_response(refusal(error), *_echo(data))

    return handle


def _over_socket(service: Service) -> Callable[[WebSocket], Awaitable[None]]:
    connected = 0

    async def talk(socket: WebSocket) -> None:
        nonlocal connected
        if connected >= limits.SERVER_SOCKETS:
            full = Refusal("busy", f"{connected} sockets are open; close one first")
            return await refuse(full, socket.scope, socket.receive, socket.send)
        connected += 1
        try:
            await socket.accept()
            while (frame := await socket.receive())["type"] == "websocket.receive":
                answer = await reply(frame.get("bytes") or (frame.get("text") or "").encode())
                await socket.send_text(answer.decode())
        except WebSocketDisconnect:
            pass
        finally:
            connected -= 1
        return None

    async def reply(raw: bytes) -> bytes:
        data: dict[str, Any] = {}
        try:
            if len(raw) > limits.SERVER_MESSAGE_BYTES:
                raise too_large(limits.SERVER_MESSAGE_BYTES)
            return await _answer(service, data := parse(raw))
        except Exception as error:
            return refusal(error).reply(*_echo(data))

    return talk


async def _answer(service: Service, data: dict[str, Any]) -> bytes:
    if not isinstance(name := data.get("type"), str) or name not in OPERATIONS:
        raise Refusal("bad_message", f"type is one of {listing(OPERATIONS)}", "type")
    return await service.answer(OPERATIONS[name].message.model_validate(data))


def _echo(data: dict[str, Any]) -> tuple[str, int]:
    """The drill and number of a message that may be bad in any way."""
    drill, seq = data.get("drill"), data.get("seq")
    return (
        drill[:100] if isinstance(drill, str) else "",
        int(seq) if isinstance(seq, int | float) and 0 <= seq < 2**63 else 0,
    )
