"""Reads from bytecode of Python 3.12 or later where a jump leads, as arcs between lines."""

from __future__ import annotations

import dis
from bisect import bisect
from collections.abc import Iterator
from functools import cached_property
from types import CodeType
from typing import Any

Arc = tuple[int, int]
Way = tuple[int, int]
"""A conditional jump's offset, and the offset at which it went on."""

_NAMES = dis.opname
_CACHE, _EXTENDED, _NEXT_ITEM = (dis.opmap[name] for name in ("CACHE", "EXTENDED_ARG", "GET_ANEXT"))
ASYNC_LOOP_END = dis.opmap["END_ASYNC_FOR"]
_CONDITIONAL = {op for op in dis.hasjrel if "_IF_" in _NAMES[op] or _NAMES[op] == "FOR_ITER"}
# An `await` goes on at SEND's target.
_ALWAYS = {op for op in dis.hasjrel if _NAMES[op].startswith(("JUMP", "SEND"))} - _CONDITIONAL
_RETURNS = {op for name, op in dis.opmap.items() if name in ("RETURN_VALUE", "RETURN_CONST")}
_RAISES = {dis.opmap["RAISE_VARARGS"], dis.opmap["RERAISE"]}
_LONG_BYTES = 20_000
_DECISIVE = _CONDITIONAL | _ALWAYS | _RETURNS | _RAISES


def is_long_and_straight(code: CodeType) -> bool:
    """Such as a generated table. Python may take time in proportion to its length to report each of its lines."""
    return len(raw := code.co_code) > _LONG_BYTES and not code.co_exceptiontable and _CONDITIONAL.isdisjoint(raw[::2])


class Flow:
    def __init__(self, code: CodeType) -> None:
        self._code, self.bytes, self.exit = code, code.co_code, -code.co_firstlineno
        self._spans = [each for each in code.co_lines() if each[2]]
        """An instruction that the compiler has added is in none, and so belongs to the line before it."""
        self._trails: dict[Way, list[Arc]] = {}

    def _span_at(self, offset: int) -> tuple[int, int, Any]:
        place = bisect(self._spans, (offset + 1,))
        return self._spans[place - 1] if place else (0, 0, 0)

    def lines(self) -> set[int]:
        return {line for _, _, line in self._spans if line}

    def line_at(self, offset: int) -> int:
        return self._span_at(offset)[2]  # type: ignore[no-any-return]

    def trail(self, way: Way) -> list[Arc]:
        """What follows from it up to the next conditional jump or return, unless something raises."""
        if way not in self._trails:
            self._trails[way] = list(self._follow(self.line_at(way[0]), way[1]))
        return self._trails[way]

    def _follow(self, line: int, offset: int) -> Iterator[Arc]:
        raw, jumps, start, end = self.bytes, set[int](), 0, 0
        while offset < len(raw) and offset not in jumps:
            if not start <= offset < end:
                start, end, here = self._span_at(offset)
                if offset < end and here != line:
                    yield line, here
                    line = here
            if (op := raw[offset]) not in _DECISIVE:
                offset += 2
            elif op in _ALWAYS:
                jumps.add(offset)
                offset = self._target(offset)
            elif op not in _RAISES:
                return
            elif handler := next((each for each in self._handlers if each.start <= offset < each.end), None):
                jumps.add(offset)
                offset = handler.target
            else:
                yield line, self.exit
                return

    @cached_property
    def _handlers(self) -> list[dis._ExceptionTableEntry]:  # type: ignore[name-defined]
        return dis.Bytecode(self._code).exception_entries  # type: ignore[attr-defined, no-any-return]

    def _after(self, offset: int) -> int:
        offset += 2
        while offset < len(self.bytes) and self.bytes[offset] == _CACHE:
            offset += 2
        return offset

    def _target(self, offset: int) -> int:
        raw, first = self.bytes, offset
        while raw[first - 2] == _EXTENDED:
            first -= 2
        distance = 2 * int.from_bytes(raw[first + 1 : offset + 2 : 2], "big")
        return self._after(offset) + (-distance if "BACKWARD" in _NAMES[raw[offset]] else distance)

    def async_loops(self) -> list[Way]:
        """The way into the body of each, for which Python has no event."""
        operations = self.bytes[::2]
        return (
            [(2 * n, 2 * n) for n, op in enumerate(operations) if op == _NEXT_ITEM] if _NEXT_ITEM in operations else []
        )

    def evident_other(self, way: Way) -> Way | None:
        """The jump's other way, if the lines that run tell whether it was taken. Then the jump needs no watching."""
        source, target = way[0], self._target(way[0])
        other = source, (target if way[1] < target else self._after(source))
        trail = self.trail(other)
        return other if not trail or self._entrances.get(trail[0][1]) == {trail[0][0]} else None

    @cached_property
    def _entrances(self) -> dict[int, set[int]]:
        """For each line, the earlier ones that lead to it. 0 is the call, or an exception."""
        starts = [(0, 0), *((0, each.target) for each in self._handlers)]
        for offset in range(0, len(self.bytes), 2):
            if self.bytes[offset] in _CONDITIONAL:
                starts += [(self.line_at(offset), to) for to in (self._after(offset), self._target(offset))]
        found: dict[int, set[int]] = {}
        for start, end in (arc for each in starts for arc in self._follow(*each)):
            if start < end:
                found.setdefault(end, set()).add(start)
        return found
