"""One request for a page: its parameters, its calls of operations, and its links."""

import re
from collections.abc import Mapping
from typing import Any, Generic, TypeVar
from urllib.parse import parse_qsl, quote, urlencode

from attrs import frozen

from covledger.api import Call, CovledgerError, Gateway, Reply
from covledger_composite_api import COMPOSITE_LIST

from ._calls import REVISION, RUNS, SNAPSHOTS, Json

Out = TypeVar("Out")
_IDS, _SHORT_ID = ("snapshot", "old", "new", "base", "id", "composite"), re.compile(r"[0-9a-f]{4,12}")


@frozen
class Panel(Generic[Out]):
    data: Out | None = None
    shown: object = None
    """For a template: the whole answer or the refusal, and `None` without the operation's plugin."""


class Visit:
    def __init__(self, gateway: Gateway, scope: Mapping[str, Any], project_id: str | None) -> None:
        self._gateway, self._scope = gateway, scope
        self.asked = {
            name: text for name, text in parse_qsl(scope["query_string"].decode(errors="replace")) if text.strip()
        }
        self.repo = self.asked.get("repo_path") or project_id or gateway.selected_repo(scope)
        self.project: Json = None
        self.roles = gateway.roles
        # An agent sends the token. What only a person may do needs a browser, which signs with its own key.
        headers = dict(scope["headers"])
        self._is_person = b"authorization" not in headers and (scope["method"] == "GET" or b"origin" in headers)

    async def enter(self) -> None:
        self.project = await self.ask(REVISION)

    async def complete_ids(self) -> None:
        """Pages show the start of an id, so that must do in an address."""
        short = {name: text for name, text in self.asked.items() if name in _IDS and _SHORT_ID.fullmatch(text)}
        if not short:
            return
        runs, composites = await self.ask(RUNS), await self.maybe(COMPOSITE_LIST, max_words=5000)
        listed = [*(await self.ask(SNAPSHOTS))["snapshots"], *runs["active"], *runs["recent"]]
        ids = {*(each["id"] for each in listed), *(each.id for each in composites.data or ())}
        for name, start in short.items():
            if len(found := [each for each in ids if each.startswith(start)]) == 1:
                self.asked[name] = found[0]

    def has(self, operation: str) -> bool:
        return operation in self._gateway.operations

    def has_baseline(self, kind: str) -> bool:
        """Whether any plugin resolves that kind. `coverage_review` must be loaded."""
        arguments = self._gateway.input_schema(self._gateway.operations["coverage_review"])["properties"]
        return kind in arguments["baseline"]["properties"]["kind"].get("enum", ())

    async def reply(self, operation: str, /, **arguments: object) -> Reply:
        return await self._gateway.call(
            operation, arguments, self.repo, "dashboard" if self._is_person else "call", self._scope
        )

    async def ask(self, call: Call[Out], /, **arguments: object) -> Out:
        return call.read(await self.reply(call.name, **arguments))

    async def maybe(self, call: Call[Out], /, **arguments: object) -> Panel[Out]:
        if not self.has(call.name):
            return Panel()
        try:
            reply = await self.reply(call.name, **arguments)
        except CovledgerError as error:
            return Panel(shown={"refusal": error})
        return Panel(call.read(reply), reply.envelope["data"])

    async def every(self, call: Call[object], /, **arguments: object) -> list[Json]:
        """All the pages of a list, which is empty without the operation's plugin."""
        found, cursor = [], None
        while self.has(call.name):
            envelope = (await self.reply(call.name, cursor=cursor, **arguments)).envelope
            found += envelope["data"]
            if not (cursor := envelope["page"]["next_cursor"]):
                break
        return found

    def number(self, name: str, default: int = 0) -> int:
        text = self.asked.get(name, "")
        return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else default

    @property
    def sticky(self) -> Mapping[str, str]:
        """What every link keeps: a linked worktree is its project's, but has its own change."""
        return (
            {}
            if self.project["checkout_path"] == self.project["repo_key"]
            else {"repo_path": self.project["checkout_path"]}
        )

    def url(self, page: str = "", /, **parameters: object) -> str:
        given = {name: value for name, value in {**parameters, **self.sticky}.items() if value}
        place = f"#L{quote(str(given['line']))}" if "line" in given else ""
        query = f"?{urlencode(given, safe='/', quote_via=quote)}" if given else ""
        return f"/p/{self.project['project_id']}/{page}{query}{place}"
