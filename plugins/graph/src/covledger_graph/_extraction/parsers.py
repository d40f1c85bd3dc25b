"""Parsing blobs in forked workers, so that a file which hangs or crashes its grammar costs only itself."""

import codecs
import contextlib
import functools
import gc
import os
import re
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from multiprocessing.connection import Connection, Pipe, wait
from typing import cast

import tree_sitter
from attrs import Factory, frozen
from msgspec.msgpack import encode

from covledger.api import CovledgerError, Language, Languages
from covledger_evidence_api import Analyser

from .._conventions import Conventions
from .._records import MOST_BYTES, Extract, Status, suffix
from .extractor import Extractor

_SECONDS, _MOST_WORKERS = 30, 4


@frozen
class Parsed:
    """Encoded records."""

    extract: bytes
    grams: bytes = encode([])
    analyses: dict[str, bytes] = Factory(dict)


@frozen
class Task:
    path: str
    blob: str
    text: bytes | Status
    analysers: tuple[str, ...] = ()


def unparsed(status: Status) -> Parsed:
    return Parsed(encode(Extract(status)))


def parsed_languages(languages: Languages) -> list[Language]:
    return [each for each in languages if each.grammar and each.query]


@functools.cache
def _compiled(language: Language) -> tuple[tree_sitter.Language, tree_sitter.Query]:
    assert language.grammar is not None
    assert language.query is not None
    try:
        grammar = tree_sitter.Language(language.grammar())
        return grammar, tree_sitter.Query(grammar, language.query())
    except Exception as error:
        cause = f"The grammar or query of the language {language.name} does not load: {error}"
        raise CovledgerError(
            "plugin-unavailable", cause, "Reinstall or disable the plugin that declares it."
        ) from error


class Parsers:
    def __init__(
        self, conventions: Conventions, redact: Callable[[str], str], analysers: Sequence[Analyser] = ()
    ) -> None:
        self.conventions = conventions
        self._redact, self._analysers = redact, {each.name: each for each in analysers}
        self._languages: dict[str, list[Language]] = {}
        for language in sorted(
            parsed_languages(conventions.languages), key=lambda each: (each.sign is None, each.name)
        ):
            for end in language.suffixes:
                self._languages.setdefault(end.lower(), []).append(language)

    def reads(self, path: str) -> bool:
        return suffix(path) in self._languages

    def _language(self, path: str, text: bytes) -> Language:
        *signed, plain = self._languages[suffix(path)]
        return next((each for each in signed if re.search(each.sign or b"", text[:MOST_BYTES])), plain)

    def parse(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Parsed]]:
        """In any order."""
        workers: dict[Connection, int] = {}
        busy: dict[Connection, Task] = {}
        most = min(os.cpu_count() or 1, _MOST_WORKERS)
        try:
            for task in tasks:
                if not isinstance(task.text, bytes):
                    yield task, unparsed(task.text)
                    continue
                done = [self._collect(workers, busy)] if len(busy) == most else []
                if (pipe := next((each for each in workers if each not in busy), None)) is None:
                    # A query takes longer to compile than most files to parse, and workers inherit it.
                    _compiled(self._language(task.path, task.text))
                    pipe = self._fork(workers)
                pipe.send(task)
                busy[pipe] = task
                yield from done
            while busy:
                yield self._collect(workers, busy)
        finally:
            for pipe, pid in workers.items():
                _end(pipe, pid)

    @staticmethod
    def _collect(workers: dict[Connection, int], busy: dict[Connection, Task]) -> tuple[Task, Parsed]:
        pipe = cast(Connection, wait(list(busy))[0])
        try:
            found = pipe.recv()
        except (EOFError, OSError):
            _end(pipe, workers.pop(pipe))
            found = unparsed("error")
        if isinstance(found, tuple):
            raise CovledgerError(*found)
        return busy.pop(pipe), found

    def _fork(self, workers: dict[Connection, int]) -> Connection:
        ours, theirs = Pipe()
        if pid := os.fork():
            theirs.close()
            workers[ours] = pid
            return ours
        try:
            # Holding none of the parent's locks or pipes, it sees the end of its own as soon as the parent dies.
            gc.freeze()
            signal.set_wakeup_fd(-1)
            os.closerange(3, theirs.fileno())
            os.closerange(theirs.fileno() + 1, 4096)
            for number in signal.SIGALRM, signal.SIGINT, signal.SIGTERM:
                signal.signal(number, signal.SIG_DFL)
            gc.enable()
            gc.set_threshold(50_000)
            while True:
                task = theirs.recv()
                signal.alarm(_SECONDS)
                try:
                    found: object = self.one(task)
                except CovledgerError as error:
                    found = error.code, error.cause, error.remedy
                signal.alarm(0)
                theirs.send(found)
        finally:
            os._exit(0)

    def one(self, task: Task) -> Parsed:
        text = cast(bytes, task.text)
        if len(text) > MOST_BYTES or b"\0" in text[:8000]:
            return unparsed("too_large" if len(text) > MOST_BYTES else "binary")
        language = self._language(task.path, text)
        grammar, query = _compiled(language)
        dialect, text = self.conventions.of(language.dialect_of or language.name), self._in_utf8(task.path, text)
        prepare = dialect.semantics.prepare
        tree = tree_sitter.Parser(grammar).parse(prepare(text) if prepare else text)
        extract, grams = Extractor(dialect, text, tree.root_node, self._redact).run(query)
        analyses = {}
        for name in task.analysers:
            with contextlib.suppress(Exception):  # Its owner finds no result and says so; the graph is still good.
                analyses[name] = encode(self._analysers[name].run(language.name, text, tree))
        return Parsed(encode(extract), encode(grams), analyses)

    def _in_utf8(self, path: str, data: bytes) -> bytes:
        """A file that is so already keeps its byte order mark and line ends, so that offsets are the blob's own."""
        text = self.conventions.languages.read(path, data).text.encode(errors="replace")
        return data if text.splitlines() == data.removeprefix(codecs.BOM_UTF8).splitlines() else text


def _end(pipe: Connection, pid: int) -> None:
    pipe.close()
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
