"""The dashboard's URLs."""

import asyncio
import functools
import importlib
import threading
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from litestar import Request, Response, get, post
from litestar.response import Stream

from covledger.api import CovledgerError, Gateway, Mount
from covledger_snapshots_api import PROJECT_LIST

from ._events import events
from ._pages import PAGES, no_such_page
from ._visits import Visit

_Request = Request[Any, Any, Any]
_STATIC = Path(__file__).with_name("static")
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_ACTIONS: Mapping[str, tuple[str, str]] = {
    "cancel": ("cancel_run", "runs"),
    "approve": ("command_approve", "runs"),
    "reject": ("command_reject", "runs"),
    "policy": ("project_update", "settings"),
    "compact": ("project_compact", "settings"),
    "evidence": ("evidence_access", "settings"),
}
"""A form's name -> its operation, and the page that shows the outcome."""


def _render(template: str, **values: object) -> str:
    from ._rendering import render

    return render(template, **values)


@functools.cache
def _warm() -> None:
    threading.Thread(target=lambda: importlib.import_module("._rendering", __package__).warm(), daemon=True).start()


async def _html(template: str, status: int = 200, /, **values: object) -> Response[str]:
    return Response(await asyncio.to_thread(_render, template, **values), status_code=status, media_type="text/html")


def _redirect(url: str) -> Response[str]:
    return Response("", status_code=303, headers={"location": url}, media_type="text/plain")


async def _answer(
    visit: Visit, name: str, work: Callable[[dict[str, object]], Awaitable[Response[str]]]
) -> Response[str]:
    tabs = {key: page.title for key, page in PAGES.items() if not page.under and page.is_offered(visit)}
    shown = PAGES.get(name)
    frame = {"visit": visit, "tabs": tabs, "tab": shown and (shown.under or name), "title": shown and shown.title}
    try:
        if visit.repo:
            await visit.enter()
        return await work(frame)
    except CovledgerError as error:
        return await _html("refusal", error.status, refusal=error, **frame)


async def _page(visit: Visit, name: str) -> Response[str]:
    async def show(frame: dict[str, object]) -> Response[str]:
        first = next(key for key, page in PAGES.items() if page.is_offered(visit))
        if (page := PAGES.get(name or first)) is None or not page.is_offered(visit):
            raise no_such_page(name)
        frame |= {} if name else {"tab": first, "title": page.title}
        await visit.complete_ids()
        frame["projects"] = (await visit.maybe(PROJECT_LIST, max_words=5000)).data or ()
        return await _html(name or first, **frame, **await page.load(visit))

    return await _answer(visit, name, show)


async def _entrance(visit: Visit, name: str) -> Response[str]:
    """The selected project's page, or the only project's; else a list of them."""

    async def show(frame: dict[str, object]) -> Response[str]:
        listed = not visit.project and visit.has(PROJECT_LIST.name)
        projects = await visit.ask(PROJECT_LIST, max_words=5000) if listed else ()
        if len(projects) == 1 and "all" not in visit.asked:
            visit.repo = projects[0].id
            await visit.enter()
        if visit.project:
            return _redirect(visit.url(name, **{k: v for k, v in visit.asked.items() if k != "repo_path"}))
        return await _html("projects", **frame | {"title": "Projects"}, projects=projects, page=name)

    return await _answer(visit, name, show)


async def _act(gateway: Gateway, visit: Visit, action: str, body: bytes) -> Response[str]:
    operation, page = _ACTIONS.get(action, ("", ""))

    async def act(_: object) -> Response[str]:
        if not visit.has(operation):
            raise no_such_page(action)
        fields = dict(parse_qsl(body.decode(errors="replace")))
        await visit.reply(operation, **gateway.arguments_from_text(gateway.operations[operation], fields.items()))
        return _redirect(visit.url(page, done=fields.get("change", action)))

    return await _answer(visit, page, act)


def mount(gateway: Gateway) -> Mount:
    files = {f"/static/{file.name}": file for file in _STATIC.iterdir()} | {"/favicon.ico": _STATIC / "icon.svg"}

    def visit(request: _Request) -> Visit:
        _warm()
        return Visit(gateway, request.scope, request.path_params.get("project"))

    @get(list(files))
    async def static(request: _Request) -> Response[bytes]:
        file = files[request.scope["path"]]
        return Response(file.read_bytes(), media_type=_TYPES[file.suffix])

    @get(["/", "/graph"])
    async def entrance(request: _Request) -> Response[str]:
        return await _entrance(visit(request), request.scope["path"].strip("/"))

    @get(["/p/{project:str}", "/p/{project:str}/{page:str}"])
    async def page(request: _Request) -> Response[str]:
        return await _page(visit(request), request.path_params.get("page", ""))

    @post("/p/{project:str}/do/{action:str}")
    async def act(request: _Request) -> Response[str]:
        return await _act(gateway, visit(request), request.path_params["action"], await request.body())

    @get("/api/dashboard/events")
    async def stream(request: _Request) -> Stream:
        await (entered := visit(request)).enter()
        return Stream(events(gateway, entered), media_type="text/event-stream")

    return Mount(
        [static, entrance, page, act, stream],
        public=tuple(files),
        signed_out=functools.partial(_render, "signed_out"),
        pages=("/", "/graph", "/p/*", "/api/dashboard/events"),
    )
