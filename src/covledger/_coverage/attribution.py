"""What each named test ran in one file."""

from collections.abc import Iterable
from itertools import compress

import msgspec

from . import packing
from .model import FileCoverage

_Keys = list[tuple[int, str]]
_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(tuple[list[int], _Keys, _Keys]).decode


class Attribution:
    """A report may name 100,000 tests, so each one's share is kept as the JSON that will be stored."""

    def __init__(self) -> None:
        self._seen: dict[str, bytes] = {}

    def __bool__(self) -> bool:
        return bool(self._seen)

    def observe(self, record: FileCoverage) -> None:
        if record.test:
            lines, branches, functions = record.lines, record.branches, record.functions
            counts = lines.values()
            self._note(
                record.test,
                compress(lines, counts) if min(counts, default=0) >= 0 else (n for n in lines if lines[n] > 0),
                [key for key, hits in branches.items() if hits > 0] if branches else (),
                [function.identity for function in functions if function.hits > 0] if functions else (),
            )
        if record.test_lines:
            for name, ran in record.test_lines.items():
                self._note(name, {line for line in ran if record.lines.get(line, 0) > 0}, (), ())

    def absorb(self, other: "Attribution") -> None:
        for name, seen in other._seen.items():
            self._note(name, *_decode(seen))

    def _note(
        self, name: str, lines: Iterable[int], branches: Iterable[tuple[int, str]], functions: Iterable[tuple[int, str]]
    ) -> None:
        if name in self._seen:
            known = _decode(self._seen[name])
            lines, branches, functions = {*lines, *known[0]}, {*branches, *known[1]}, {*functions, *known[2]}
        ran = sorted(lines), sorted(branches), sorted(functions)
        if any(ran):
            # A copy, since the encoder's own bytes have room to spare.
            self._seen[name] = b"%b" % _encode(ran)

    def packed(self, last_line: int | None) -> bytes | None:
        """As `packing.pack_tests` would give it, without what lies past `last_line`."""
        names: dict[bytes, list[str]] = {}
        for name, seen in sorted(self._seen.items()):
            if last_line is not None:
                lines, *keyed = _decode(seen)
                kept = [n for n in lines if n <= last_line], *([k for k in keys if k[0] <= last_line] for keys in keyed)
                if not any(kept):
                    continue
                seen = _encode(kept)
            names.setdefault(seen, []).append(name)
        entries = b",".join(b"[%b,%b" % (_encode(tests), seen[1:]) for seen, tests in names.items())
        return packing.compress(b"[%b]" % entries) if names else None
