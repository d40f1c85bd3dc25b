"""The index for its owner."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import evolve

from covledger.api import Context, CovledgerError
from covledger_evidence_api import Annotation

from . import _upkeep
from ._access import Scope, access_file
from ._answering import Answerer
from ._indexing import build
from ._queries import Call
from ._redaction import redact


def scope_of(context: Context) -> Scope:
    context.settings.make_home()
    return Scope.of(context.settings.home, context.checkout)


class Owner:
    """Its calls have no time limit: unlike a server's, the first has to load the index."""

    def __init__(self) -> None:
        self._last: Answerer | None = None

    def _answerer(self, context: Context) -> Answerer:
        scope, last = scope_of(context), self._last
        self._last = last if last and last.scope == scope else Answerer(context, scope)
        return self._last

    def index(self, context: Context, *, commits: int | None = None, releases: int | None = None) -> None:
        build(context, scope_of(context), commits, releases, lambda *_: None)

    def ask(self, context: Context, tool: str, arguments: Mapping[str, object]) -> dict[str, Any]:
        return self._answerer(context).tool(Call(math.inf), context.checkout.root, tool, arguments).envelope

    def tell(self, context: Context, tool: str, arguments: Mapping[str, object]) -> str:
        return self._answerer(context).tool(Call(math.inf), context.checkout.root, tool, arguments).text

    def read(self, context: Context, kind: str, id: str) -> dict[str, Any]:
        return self._answerer(context).resource(Call(math.inf), context.checkout.root, kind, id).envelope

    def annotate(self, context: Context, annotation: Annotation) -> None:
        author, body = (redact(each, code=False) for each in (annotation.author, annotation.body))
        scope_of(context).annotate(evolve(annotation, author=author, body=body))

    def revision(self, context: Context) -> object:
        if not access_file(context.settings.home).exists():
            return None
        scope = scope_of(context)
        indexed = scope.index_file.exists() and scope.index_file.stat().st_mtime_ns
        return (scope.state()[1], indexed, scope.audit()[:1]) if indexed else None

    def back_up(self, context: Context, file: Path) -> None:
        _upkeep.back_up(access_file(context.settings.home), file)

    def restore(self, context: Context, file: Path, repo_key: str | None) -> int:
        return _upkeep.restore(access_file(context.settings.home), file, repo_key)

    def forget(self, context: Context, repo_key: str) -> None:
        _upkeep.forget(access_file(context.settings.home), repo_key)

    def problems(self, context: Context) -> list[CovledgerError]:
        return list(_upkeep.problems(access_file(context.settings.home)))
