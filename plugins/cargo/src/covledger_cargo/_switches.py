"""A copy of the checkout with all of a batch's mutants in it, each behind a switch."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from covledger.api.services import Site as Place
from covledger_mutation_api import Batch, Site

_MARK = re.compile(rb"/\*covledger (?:([\d ]+)|end)\*/")
_UNLISTED = ("Cargo.lock", ".cargo/config.toml")
_SWITCHES = b"""
mod covledger {
    extern crate std;
    use self::std::prelude::v1::*;
    use self::std::{env, format, fs, io::Write, sync};

    static MUTANT: sync::OnceLock<Option<u32>> = sync::OnceLock::new();
    static LOG: sync::OnceLock<Option<String>> = sync::OnceLock::new();
    static SEEN: sync::Mutex<Vec<u32>> = sync::Mutex::new(Vec::new());

    pub fn on(mutant: u32) -> bool {
        *MUTANT.get_or_init(|| env::var("COVLEDGER_MUTANT").ok().and_then(|text| text.parse().ok())) == Some(mutant)
    }

    pub fn off(site: u32, mutants: &[u32]) -> bool {
        if let Some(log) = LOG.get_or_init(|| env::var("COVLEDGER_CONTROL").ok()) {
            let mut seen = SEEN.lock().unwrap();
            if !seen.contains(&site) {
                seen.push(site);
                let line = format!("{{\\"event\\": \\"saw\\", \\"site\\": {}}}\\n", site);
                let _ = fs::OpenOptions::new().append(true).open(log).map(|mut file| file.write_all(line.as_bytes()));
            }
        }
        !mutants.iter().any(|each| on(*each))
    }
}
"""


class Copy:
    """It stays between runs, so that Cargo builds only what has changed."""

    def __init__(self, batch: Batch, place: Place) -> None:
        self._batch, self._place = batch, place
        self.root = place.cache / "mutants-source"
        self.folder = self.root / place.folder.relative_to(place.root)
        self._marked: dict[Path, bytes] = {}

    def write(self, crate_roots: Collection[Path], invalid: Collection[int]) -> None:
        batch, root = self._batch, self._place.root
        unlisted = (str((self._place.folder / each).relative_to(root)) for each in _UNLISTED)
        paths = {path for path in (*self._place.files(), *unlisted) if (root / path).is_file()}
        mutated = {each.path for each in batch.sites}
        for path in paths:
            data = batch.texts.get(path) or (root / path).read_bytes()
            if path in mutated:
                data = batch.rewritten(path, lambda site, text: _switched(site, text, invalid)).encode()
                self._marked[self.root / path] = data
            _update(self.root / path, data + _SWITCHES if root / path in crate_roots else data)
        for folder, _, names in os.walk(self.root):
            for file in (Path(folder, name) for name in names):
                if str(file.relative_to(self.root)) not in paths:
                    file.unlink()

    def mutants_at(self, file: Path, offset: int) -> list[int]:
        """The mutant in which that byte is, or else all of the site that it is in, or of the last before it."""
        around, last = list[list[int]](), list[int]()
        for mark in _MARK.finditer(self._marked.get(file, b""), 0, offset):
            if mark[1]:
                around.append(list(map(int, mark[1].split())))
            else:
                last = around.pop()
        return around[-1] if around else last


def _update(file: Path, data: bytes) -> None:
    if not file.is_file() or file.read_bytes() != data:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)


def _marked(mutants: Iterable[int], code: str) -> str:
    return f"/*covledger {' '.join(map(str, mutants))}*/{code}/*covledger end*/"


def _switched(site: Site, text: str, invalid: Collection[int]) -> str:
    """The original comes first, so that it gives the type which the mutants must have."""
    if not (mutants := {number: each for number, each in site.replacements.items() if number not in invalid}):
        return text
    original = f"if crate::covledger::off({site.number}, &{list(mutants)}) {{ {text} }}"
    if site.is_statement:
        return _marked(mutants, original)
    others = (f" else if crate::covledger::on({n}) {{ {_marked([n], each)} }}" for n, each in mutants.items())
    return " " + _marked(mutants, f"({original}{''.join(others)} else {{ loop {{}} }})")
