"""Routes that read their own bodies, with the OpenAPI schema that FastAPI would have inferred."""

from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from musterpoint.server.guard import refusal_response
from musterpoint.server.protocol.errors import refusal
from musterpoint.server.protocol.messages import Message
from musterpoint.server.protocol.replies import Failure

Handler = Callable[[Request], Awaitable[Response]]
JSON = "application/json"
_TEXT = {"type": "string"}
_REFERENCE = "#/components/schemas/{model}"


class Routes:
    """Whatever a handler raises is answered as a structured error."""

    def __init__(self) -> None:
        self.router = APIRouter()
        self._bodies: list[type[BaseModel]] = []

    def add(
        self,
        method: str,
        path: str,
        handler: Handler,
        name: str,
        reply: type | str,
        *,
        body: type[BaseModel] | str | None = None,
        query: type[BaseModel] | None = None,
        description: str | None = None,
    ) -> None:
        """`reply` and `body` are types, or the media types of what is not JSON."""
        extra: dict[str, Any] = {"parameters": _parameters(path, query)}
        if isinstance(body, str):
            extra["requestBody"] = {"required": True, "content": {body: {}}}
        elif body:
            self._bodies.append(body)
            schema = {"$ref": _REFERENCE.format(model=body.__name__)}
            extra["requestBody"] = {"content": {JSON: {"schema": schema}}}
        good = (
            {"content": {reply: {"schema": _TEXT}}} if isinstance(reply, str) else {"model": reply}
        )
        self.router.add_api_route(
            path,
            _refusing(handler),
            methods=[method],
            name=name,
            operation_id=name,
            description=description or handler.__doc__,
            response_class=Response if isinstance(reply, str) else JSONResponse,
            responses={200: good, "default": {"model": Failure, "description": "A refusal"}},
            openapi_extra=extra,
        )

    def add_unlisted(self, method: str, path: str, handler: Handler) -> None:
        """A route that is no part of the protocol."""
        self.router.add_api_route(
            path, _refusing(handler), methods=[method], include_in_schema=False
        )

    def body_schemas(self) -> dict[str, Any]:
        models = dict.fromkeys(self._bodies)
        _, found = models_json_schema([(m, "validation") for m in models], ref_template=_REFERENCE)
        return dict(found["$defs"])


def _refusing(handler: Handler) -> Handler:
    async def endpoint(request: Request) -> Response:
        try:
            return await handler(request)
        except Exception as error:
            return refusal_response(refusal(error))

    return endpoint


def _parameters(path: str, query: type[BaseModel] | None) -> list[dict[str, Any]]:
    fields = query.model_json_schema()["properties"] if query else {}
    parameters = [
        {"name": field, "in": "query", "schema": schema}
        for field, schema in fields.items()
        if field not in Message.model_fields
    ]
    if "{drill}" in path:
        parameters.insert(0, {"name": "drill", "in": "path", "required": True, "schema": _TEXT})
    return parameters
