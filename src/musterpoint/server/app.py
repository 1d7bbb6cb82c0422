"""The application: its routes, its guard and its schema."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from musterpoint import __version__
from musterpoint.common import limits
from musterpoint.common.files import PathLike
from musterpoint.drill.hosting.journal import whole_lines
from musterpoint.server.catalogue import Catalogue
from musterpoint.server.guard import Access, Guard, refusal_response
from musterpoint.server.hosting import findings
from musterpoint.server.hosting.service import Service
from musterpoint.server.protocol import messages, replies
from musterpoint.server.protocol.errors import Refusal
from musterpoint.server.routes import JSON, Routes
from musterpoint.server.transport import add_operations, read_body, read_query
from musterpoint.server.view.routes import DEBRIEF_POLICY, add_view
from musterpoint.server.view.suppose import warm_up

_DESCRIPTION = (
    "Drive a simulated crew and assess human trainees. The operations from create to close also "
    "work on the WebSocket at /socket: send the same object with `type` and `drill` filled in. "
    "A training and research tool, never a safety system."
)
_LOG_TYPE = "application/x-ndjson"


def create_app(
    logs: PathLike, catalogue: Catalogue | None = None, access: Access | None = None
) -> FastAPI:
    """The ASGI application, for one process. Every drill's log goes into the folder `logs`."""
    access = access or Access()
    service = Service(catalogue or Catalogue(), logs)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        warming = asyncio.create_task(service.quick.run(warm_up))
        try:
            yield
        finally:
            warming.cancel()
            with suppress(asyncio.CancelledError, Refusal):
                await warming
            service.shut_down()

    # FastAPI's documentation pages load from a CDN, so only the schema is served.
    app = FastAPI(
        title="Musterpoint",
        version=__version__,
        description=_DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        lifespan=lifespan,
        exception_handlers={HTTPException: _no_route},
    )
    routes = Routes()
    add_operations(routes, service)
    _add_documents(routes, service)
    add_view(routes, service)
    app.include_router(routes.router)
    app.add_middleware(Guard, access=access)
    if access.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=access.origins,
            allow_methods=["GET", "POST"],
            allow_headers=["authorization"],
        )
    _complete_schema(app, routes)
    return app


def _add_documents(routes: Routes, service: Service) -> None:
    catalogue = service.catalogue

    async def offered(_: Request) -> Response:
        """The sites, profiles and scenarios that messages may name, and the server's limits."""
        return Response(to_json(catalogue.offered()), media_type=JSON)

    async def drills(_: Request) -> Response:
        """The open drills, and the latest closed ones."""
        return Response(to_json(await service.drills()), media_type=JSON)

    async def log(request: Request) -> Response:
        """A drill's event log in JSON Lines, also after it was closed or the server was killed."""
        path = service.registry.log(request.path_params["drill"])
        headers = {"content-disposition": f'attachment; filename="{path.name}"'}
        return StreamingResponse(_lines(path), headers=headers, media_type=_LOG_TYPE)

    async def debrief(request: Request) -> Response:
        """A drill's debrief, as one HTML page that opens offline."""
        html = await service.debrief(read_query(request, messages.Assess))
        return HTMLResponse(html, headers={"content-security-policy": DEBRIEF_POLICY})

    async def upload(request: Request) -> Response:
        """The debrief of a sheet or log, whose bytes are the body. Nothing is kept."""
        asked = read_query(request, messages.Upload)
        choices = (
            catalogue.profile(asked.profile),
            catalogue.site(asked.site) if asked.site else None,
            catalogue.scenario(asked.scenario) if asked.scenario else None,
            asked.blanks or None,
            asked.worksheet or None,
        )
        service.slow.check_room()
        data = await read_body(request, limits.SERVER_UPLOAD_BYTES)
        found = await service.slow.run(findings.file_debrief, asked.name, data, *choices)
        return Response(to_json(found), media_type=JSON)

    routes.add("GET", "/catalogue", offered, "catalogue", replies.Offered)
    routes.add("GET", "/drills", drills, "drills", replies.Drills)
    routes.add("GET", "/drills/{drill}/log", log, "log", _LOG_TYPE)
    routes.add(
        "GET", "/drills/{drill}/debrief", debrief, "debrief", "text/html", query=messages.Assess
    )
    binary = "application/octet-stream"
    routes.add(
        "POST", "/debrief", upload, "upload", replies.Debrief, body=binary, query=messages.Upload
    )


def _lines(path: Path) -> Iterator[bytes]:
    with open(path, "rb") as file:
        while lines := file.readlines(1 << 18):
            yield whole_lines(b"".join(lines))
            if not lines[-1].endswith(b"\n"):
                return


async def _no_route(request: Request, error: Any) -> Response:
    code = "wrong_method" if error.status_code == 405 else "not_found"
    why = f"there is no {request.method} {request.scope['path']!r:.100}; see /openapi.json"
    return refusal_response(Refusal(code, why))


def _complete_schema(app: FastAPI, routes: Routes) -> None:
    inferred = app.openapi

    def schema() -> dict[str, Any]:
        whole = inferred()
        whole["components"]["schemas"] |= routes.body_schemas()
        whole["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        whole["security"] = [{}, {"token": []}]
        return whole

    app.openapi = schema  # type: ignore[method-assign]
