"""The stream that tells a page when to read again. It runs and recalculates nothing."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator

from covledger.api import CovledgerError, Gateway

from ._settings import REFRESH_SECONDS
from ._visits import Visit


def _event(name: str, **data: object) -> str:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"


async def events(gateway: Gateway, visit: Visit) -> AsyncIterator[str]:
    seconds, revision = gateway.settings.of(REFRESH_SECONDS), visit.project["revision"]
    yield _event("ready", revision=revision, refresh_interval_seconds=seconds)
    while True:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(gateway.stopping.wait(), seconds)
            return
        try:
            await visit.enter()
        except CovledgerError as error:
            yield _event("dashboard-error", **error.to_json())
        else:
            before, revision = revision, visit.project["revision"]
            yield ": heartbeat\n\n" if before == revision else _event("refresh", revision=revision)
