"""JavaScript, as `verify` asks about it."""

import json
import re
from collections.abc import Callable

from covledger.api import Source
from covledger_verify_api import Analyst, Ledger, Selector, Shape, Situation

from .restating import line_moves, moved

_COMPARED = re.compile(r"\.[cm]?[jt]sx?$|(?:^|/)package\.json$")
_LARGEST_RESTATED = 400_000
# With these, a test fails on an error of types.
_CHECKING_TYPES = ("ts-jest", "ts-node", "tsd", "tsimp")
# A test that says one of these may look at a source's text, or at its line numbers.
_SEES_TEXT = re.compile(rb"readFile|\?raw\b|\.stack\b|\.toString\.call|Function\.prototype")
_OF_PUBLISHING = re.compile(
    r"version|description|keywords|author|contributors|license|repository|homepage|bugs|funding|files|engines"
    r"|packageManager|publishConfig|(?:dev|peer|optional)?[dD]ependencies"
)


class ScriptAnalyst(Analyst):
    def compares(self, path: str) -> bool:
        return bool(_COMPARED.search(path))

    def restate(
        self, source: Source, old: Source, ledger: Ledger, text: Callable[[str], bytes | None]
    ) -> tuple[Shape, ...] | None:
        path, packages = source.path, ledger.conditions.versions if ledger.conditions else {}
        if not source.has_grammar or len(source.text) > _LARGEST_RESTATED or ledger.failures:
            return None
        checks_types = not packages.keys().isdisjoint(_CHECKING_TYPES)
        if checks_types and "@ts-" in old.text + source.text:
            return None
        # First as it is most often, which needs no other file to be read.
        moves = line_moves(old, source, without_types=not checks_types, prints_functions=False)
        if moves is None or (texts := _loaded_with(path, ledger, text)) is None or any(map(_SEES_TEXT.search, texts)):
            return None
        prints_functions = any(b".toString()" in each for each in texts)
        if prints_functions and not line_moves(old, source, without_types=not checks_types, prints_functions=True):
            return None
        shapes = [moved(each, moves) for each in ledger.shapes.get(path, ())]
        return None if None in shapes else tuple(filter(None, shapes))

    def selector(self, situation: Situation) -> Selector:
        return _ScriptSelector(situation)


def _loaded_with(path: str, ledger: Ledger, text: Callable[[str], bytes | None]) -> list[bytes] | None:
    """The code that runs beside a file, which may read it: a trace does not tell that from being loaded."""
    readers = {name for name, unit in ledger.units.items() if path in unit.reads or unit.file == path}
    units = [unit for name, unit in ledger.units.items() if name in readers or not readers.isdisjoint(unit.uses)]
    if "session" in readers or any(unit.spawns for unit in units):
        return None
    loaded = {each for unit in units for each in (unit.file, *unit.reads) if each and _COMPARED.search(each)}
    return [text(each) or b"" for each in loaded]


class _ScriptSelector(Selector):
    def is_same_for_tests(self, path: str, old: bytes, new: bytes) -> bool:
        try:
            return path.endswith("package.json") and _for_tests(old) == _for_tests(new)
        except (ValueError, AttributeError):
            return False

    def may_replace_another(self, path: str) -> bool:
        """As a mock, in place of a package, or under another suffix."""
        ledger, stem = self.ledger, _stem(path)
        packages = ledger.conditions.versions if ledger.conditions else {}
        if "__mocks__/" in path or not packages.keys().isdisjoint(stem.split("/")):
            return True
        return any(_stem(each) == stem for unit in ledger.units.values() for each in unit.reads)


def _for_tests(manifest: bytes) -> dict[str, object]:
    return {key: value for key, value in json.loads(manifest).items() if not _OF_PUBLISHING.fullmatch(key)}


def _stem(path: str) -> str:
    return re.sub(r"(?:/index)?\.[^/]*$", "", path)
