"""The page's files, and the routes that only it needs."""

from collections.abc import Callable
from pathlib import Path

from fastapi import Request, Response

from musterpoint import report
from musterpoint.awareness.article import PARTICIPANTS
from musterpoint.awareness.profile import Profile
from musterpoint.server.guard import refusal_response
from musterpoint.server.hosting.service import Service
from musterpoint.server.protocol import messages, replies
from musterpoint.server.protocol.errors import Refusal
from musterpoint.server.transport import JSON, Handler, Routes, read_message
from musterpoint.server.view import data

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


def add_view(routes: Routes, service: Service) -> None:
    catalogue = service.catalogue
    shared = [Path(report.__file__).with_name("templates") / "page.css", Path(PARTICIPANTS)]
    paths = [*Path(__file__).with_name("static").iterdir(), *shared]
    files = {path.name: path for path in paths if path.suffix in _TYPES}

    def file(request: Request) -> Response:
        name = request.path_params.get("name", "index.html")
        if name not in files:
            return refusal_response(Refusal("not_found", "there is no such file"))
        policy = DEBRIEF_POLICY if name == "frame.html" else _PAGE_POLICY
        headers = {"content-security-policy": policy}
        return Response(files[name].read_bytes(), 200, headers, _TYPES[files[name].suffix])

    def playing(job: Callable[..., bytes]) -> Handler:
        async def handle(request: Request) -> Response:
            asked = await read_message(request, messages.Play)
            mix: dict[Profile, float] = {}
            for one in asked.mix or [messages.Share(profile="")]:
                profile = catalogue.profile(one.profile, "mix")
                mix[profile] = mix.get(profile, 0) + one.share
            home = catalogue.site(asked.alarms_of, "alarms_of") if asked.alarms_of else None
            choices = (catalogue.scenario(asked.scenario), asked.crew, mix, asked.seed, home)
            return Response(await service.slow.run(job, *choices), media_type=JSON)

        return handle

    async def suppose(request: Request) -> Response:
        """One person's beliefs, given their cues, with the reasons in words."""
        asked = await read_message(request, messages.Suppose)
        model = catalogue.site(asked.site), catalogue.profile(asked.profile), asked.phases
        answer = await service.quick.run(data.supposed, *model, asked.shown, asked.unobserved)
        return Response(answer, media_type=JSON)

    for path in ("/", "/static/{name}"):
        routes.router.add_api_route(path, file, include_in_schema=False)
    routes.add(
        "POST",
        "/view/playback",
        playing(data.playback),
        "playback",
        data.Playback,
        body=messages.Play,
        description="Simulate a drill, sampled through time.",
    )
    routes.add(
        "POST",
        "/view/debrief",
        playing(data.playback_debrief),
        "playback_debrief",
        replies.Debrief,
        body=messages.Play,
        description="The debrief of the drill that playback gives for the same message.",
    )
    routes.add("POST", "/view/suppose", suppose, "suppose", data.Supposed, body=messages.Suppose)
