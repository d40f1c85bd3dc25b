"""The store's objects. Each is `v1/COMMIT/TOOLCHAIN-DIGEST`, written once and whole, so writers need no lock."""

import hashlib
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from attrs import frozen

from covledger.api import Context, CovledgerError, clip

from . import STORE

if TYPE_CHECKING:
    from obstore.store import ObjectStore

T = TypeVar("T")
_VERSION = "v1"
_NAME = re.compile(rf"{_VERSION}/([0-9a-f]{{40,64}})/([0-9a-f]{{12}})-([0-9a-f]{{64}})(#\d+)?")
# The library reads its process's variables, but a daemon may have been started without the caller's.
_VARIABLES = {
    "s3": """AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_REGION AWS_DEFAULT_REGION AWS_ENDPOINT_URL
        AWS_SKIP_SIGNATURE AWS_ROLE_ARN AWS_WEB_IDENTITY_TOKEN_FILE""",
    "gs": "GOOGLE_APPLICATION_CREDENTIALS GOOGLE_SERVICE_ACCOUNT GOOGLE_SERVICE_ACCOUNT_KEY",
    "az": """AZURE_STORAGE_ACCOUNT_NAME AZURE_STORAGE_ACCOUNT_KEY AZURE_STORAGE_SAS_KEY AZURE_CLIENT_ID
        AZURE_CLIENT_SECRET AZURE_TENANT_ID AZURE_FEDERATED_TOKEN_FILE""",
}
_AT_ONCE = 8


@frozen
class Entry:
    name: str
    commit: str
    toolchain: str
    digest: str
    size: int
    written_at: datetime


def unreachable(why: str) -> CovledgerError:
    remedy = "Check shared_store, the network and the credentials."
    return CovledgerError("store-unreachable", f"The shared store cannot be used: {why}.", remedy, 502)


class Store:
    def __init__(self, context: Context, patience: float) -> None:
        """Each call raises `store-unreachable` once the store has been silent for `patience` seconds."""
        self.place, self._patience = context.environment.setting(STORE), patience
        self._variables, self._secrets = context.environment.variables, context.environment.secrets
        self._most_bytes, self._heard_at = context.settings.max_report_bytes, 0.0
        scheme, is_url, path = self.place.partition("://")
        self._scheme = scheme if is_url and scheme != "file" else None
        self._folder = None if self._scheme else Path(path if is_url else self.place).expanduser()
        if not (self._scheme in _VARIABLES or (self._folder and self._folder.is_absolute())):
            cause = (
                "shared_store is neither an absolute path nor the URL of a bucket."
                if self.place
                else "shared_store is not set."
            )
            raise CovledgerError("invalid-setting", cause, "Give one such as /mnt/covledger or s3://bucket/covledger.")

    @cached_property
    def _objects(self) -> "ObjectStore":
        from obstore.store import LocalStore, from_url

        if self._folder:
            # Only its last part is made, so that a disk which is not mounted is missed.
            self._folder.mkdir(exist_ok=True)
            return LocalStore(self._folder, automatic_cleanup=True)
        client: Any = {"connect_timeout": timedelta(seconds=5), "timeout": timedelta(minutes=5)}
        if self._variables.get("AWS_ALLOW_HTTP", "").lower() in ("1", "true"):
            client["allow_http"] = True
        retries: Any = {"max_retries": 2, "retry_timeout": timedelta(seconds=10)}
        names = _VARIABLES[str(self._scheme)].split()
        config: Any = {name.lower(): value for name in names if (value := self._variables.get(name))}
        return from_url(self.place, config=config, client_options=client, retry_config=retries)

    def entries(self, commits: Sequence[str]) -> dict[str, list[Entry]]:
        """Each commit's, the newest first."""
        found: dict[str, list[Entry]] = {}
        left = iter(commits)

        def work() -> None:
            for commit in left:
                found[commit] = sorted(
                    self._list(f"{_VERSION}/{commit}/"), key=lambda each: each.written_at, reverse=True
                )

        self._await(*[work] * min(len(commits), _AT_ONCE))
        return found

    def everything(self) -> list[Entry]:
        return self._await(lambda: list(self._list(f"{_VERSION}/")))[0]

    def _list(self, prefix: str) -> Iterator[Entry]:
        for batch in self._objects.list(prefix):
            self._heard_at = time.monotonic()
            for each in batch:
                if parts := _NAME.fullmatch(each["path"]):
                    yield Entry(each["path"], parts[1], parts[2], parts[3], each["size"], each["last_modified"])
        self._heard_at = time.monotonic()

    def read(self, entry: Entry) -> bytes:
        """It raises `ValueError` for one that is damaged or gone."""

        def download() -> bytes | None:
            parts = []
            try:
                for part in self._objects.get(entry.name).stream(min_chunk_size=1 << 16):
                    self._heard_at = time.monotonic()
                    parts.append(bytes(part))
            except FileNotFoundError:
                return None
            return b"".join(parts)

        if entry.size > self._most_bytes:
            raise ValueError("it is larger than max_report_bytes")
        if (data := self._await(download)[0]) is None:
            raise ValueError("it is gone")
        if hashlib.sha256(data).hexdigest() != entry.digest:
            raise ValueError("it is damaged")
        return data

    def write(self, commit: str, toolchain: str, data: bytes, seconds: float) -> None:
        name = f"{_VERSION}/{commit}/{toolchain}-{hashlib.sha256(data).hexdigest()}"
        self._await(lambda: self._objects.put(name, data, use_multipart=False), patience=seconds)

    def delete(self, entries: Sequence[Entry]) -> None:
        for start in range(0, len(entries), 100):
            names = [each.name for each in entries[start : start + 100]]
            self._await(lambda names=names: self._objects.delete(names))  # type: ignore[misc]

    def delete_drafts(self, before: datetime) -> None:
        """What killed writers have left in a folder. No listing shows them."""
        for draft in self._folder.glob(f"{_VERSION}/*/*#*") if self._folder else ():
            if draft.stat().st_mtime < before.timestamp():
                draft.unlink(missing_ok=True)

    def _await(self, *jobs: Callable[[], T], patience: float | None = None) -> list[T]:
        """On threads that may be left behind, since even a folder can hang when it is a network's."""
        results, errors = list[T](), list[Exception]()

        def run(job: Callable[[], T]) -> None:
            try:
                results.append(job())
            except Exception as error:
                errors.append(error)

        self._heard_at, threads = (
            time.monotonic(),
            [threading.Thread(target=run, args=[job], daemon=True) for job in jobs],
        )
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive() and not errors:
                if (left := self._heard_at + (patience or self._patience) - time.monotonic()) <= 0:
                    raise unreachable("it does not answer")
                thread.join(min(left, 0.05))
        if errors:
            raise unreachable(self._describe(errors[0]))
        return results

    def _describe(self, error: Exception) -> str:
        said = " ".join(str(error).partition("Debug source")[0].split())
        for secret in self._secrets:
            said = said.replace(secret, "***")
        return clip(re.sub(r"(?<=://)[^/@\s]*@|\?\S+", "", said), 300).rstrip(".")
