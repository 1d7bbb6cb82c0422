"""The page's files, and the routes that only it needs. They are no part of the protocol."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from fastapi import Request, Response
from pydantic import Field

from musterpoint import report
from musterpoint.awareness.article import PARTICIPANTS
from musterpoint.awareness.profile import Profile
from musterpoint.common import limits
from musterpoint.server.hosting.service import Service
from musterpoint.server.protocol.errors import Refusal
from musterpoint.server.protocol.messages import Entries, Name, Seed, Strict
from musterpoint.server.routes import JSON, Handler, Routes
from musterpoint.server.transport import read_message
from musterpoint.server.view.playback import playback, playback_debrief
from musterpoint.server.view.suppose import supposed

# A debrief carries users' text and its own script, so it runs apart from the page's origin.
DEBRIEF_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:; "
    "frame-ancestors 'self'; sandbox allow-scripts allow-modals"
)
_PAGE_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".csv": "text/csv"}


class Share(Strict):
    profile: Name
    share: Annotated[float, Field(ge=0, le=1e6)] = 1


class Play(Strict):
    scenario: Name = ""
    crew: Annotated[int, Field(ge=1, le=limits.VIEW_CREW)] = 24
    mix: Entries[Share] = Field(default=[])
    alarms_of: Name = ""
    seed: Seed = 0


class Suppose(Strict):
    """Cues that are neither `shown` nor `unobserved` are false."""

    site: Name = ""
    profile: Name = ""
    phases: Annotated[int, Field(ge=1, le=limits.VIEW_PHASES)] = 2
    shown: Entries[Name] = Field(default=[])
    unobserved: Entries[Name] = Field(default=[])


def add_view(routes: Routes, service: Service) -> None:
    catalogue = service.catalogue
    shared = [Path(report.__file__).with_name("templates") / "page.css", Path(PARTICIPANTS)]
    paths = [*Path(__file__).with_name("static").iterdir(), *shared]
    files = {path.name: path for path in paths if path.suffix in _TYPES}

    async def file(request: Request) -> Response:
        name = request.path_params.get("name", "index.html")
        if name not in files:
            raise Refusal("not_found", "there is no such file")
        policy = DEBRIEF_POLICY if name == "frame.html" else _PAGE_POLICY
        headers = {"content-security-policy": policy}
        return Response(files[name].read_bytes(), 200, headers, _TYPES[files[name].suffix])

    def playing(job: Callable[..., bytes]) -> Handler:
        async def handle(request: Request) -> Response:
            asked = await read_message(request, Play)
            mix: dict[Profile, float] = {}
            for one in asked.mix or [Share(profile="")]:
                profile = catalogue.profile(one.profile, "mix")
                mix[profile] = mix.get(profile, 0) + one.share
            home = catalogue.site(asked.alarms_of, "alarms_of") if asked.alarms_of else None
            choices = (catalogue.scenario(asked.scenario), asked.crew, mix, asked.seed, home)
            return Response(await service.slow.run(job, *choices), media_type=JSON)

        return handle

    async def suppose(request: Request) -> Response:
        asked = await read_message(request, Suppose)
        model = catalogue.site(asked.site), catalogue.profile(asked.profile), asked.phases
        answer = await service.quick.run(supposed, *model, asked.shown, asked.unobserved)
        return Response(answer, media_type=JSON)

    routes.add_unlisted("GET", "/", file)
    routes.add_unlisted("GET", "/static/{name}", file)
    routes.add_unlisted("POST", "/view/playback", playing(playback))
    routes.add_unlisted("POST", "/view/debrief", playing(playback_debrief))
    routes.add_unlisted("POST", "/view/suppose", suppose)
