"""One `<file>`. Clover's writers share the element names, and mean different things by them."""

from collections.abc import Mapping

from attrs import Factory, define

from covledger.api import FileCoverage, Function, Report, parse_count, quote

# A stated total is believed only this far, since each of its functions takes memory.
_FUNCTIONS_FOR_A_LINE = 100


def stated(metrics: Mapping[str, str], name: str) -> int | None:
    try:
        return parse_count(metrics[name])
    except (KeyError, ValueError):
        return None


@define
class File:
    path: str
    _report: Report
    metrics: Mapping[str, str] = Factory(dict)
    _statements: dict[int, list[int]] = Factory(dict)
    _conditions: dict[int, list[tuple[int, int]]] = Factory(dict)
    """Line -> how often each of its conditions was true and false."""
    _fractions: dict[int, tuple[int, int]] = Factory(dict)
    _methods: list[Function] = Factory(list)

    def add(self, line: Mapping[str, str]) -> None:
        """Raises ValueError if a line's number or count is unreadable."""
        kind = line.get("type", "stmt").strip().lower()
        is_statement = kind != "method" and (kind != "cond" or "count" in line)
        try:
            if is_statement:
                number, hits = parse_count(line["num"]), parse_count(line["count"])
                self._statements.setdefault(number, []).append(hits)
        except (KeyError, ValueError) as error:
            cause = f"the attribute {error} is missing" if isinstance(error, KeyError) else error
            raise ValueError(f"{cause}, in the <line> numbered {quote(line.get('num', ''))} for {self.path}") from None
        try:
            if kind == "method":
                name = line.get("name") or line.get("signature", "")
                short = name.partition("(")[0].strip() or "(anonymous)"
                self._methods.append(Function(short, parse_count(line["num"]), parse_count(line["count"]), key=name))
            elif kind == "cond":
                self._add_condition(line, is_statement)
        except (KeyError, ValueError):
            self._report.warn("An unreadable branch or function record is left out", f"{self.path}:{line.get('num')}")

    def _add_condition(self, line: Mapping[str, str], is_statement: bool) -> None:
        number, true, false = (parse_count(line[name]) for name in ("num", "truecount", "falsecount"))
        if is_statement:
            # Istanbul sums a line up: so many branches taken, and so many not.
            self._fractions[number] = max(self._fractions.get(number, (true, true + false)), (true, true + false))
        else:
            self._conditions.setdefault(number, []).append((true, false))

    def records(self) -> list[FileCoverage]:
        self._restore_short_methods()
        self._compare_totals()
        counts = {line: [true + false for true, false in each] for line, each in self._conditions.items()}
        counts |= self._statements
        branches = {
            (line, f"{number} {side}"): hits
            for line, each in self._conditions.items()
            for number, pair in enumerate(each)
            for side, hits in zip(("true", "false"), pair, strict=True)
        }
        record = FileCoverage(
            self.path,
            {line: _line_hits(each) for line, each in counts.items()},
            branches=branches or None,
            functions=self._methods or self._unnamed_functions(),
            partial={line for line, each in counts.items() if 0 in each and _line_hits(each) > 0},
        )
        return [record, FileCoverage(self.path, branch_counts=self._fractions)] if self._fractions else [record]

    def _restore_short_methods(self) -> None:
        """PHPUnit writes one record for a line, so a method on one line hides its statement."""
        if (stated(self.metrics, "statements") or 0) <= sum(map(len, self._statements.values())):
            return
        starts = {method.line: method for method in self._methods}
        lines = sorted({*starts, *self._statements})
        for line, following in zip(lines, [*lines[1:], None], strict=False):
            if line not in self._statements and following not in self._statements:
                self._statements[line] = [starts[line].hits]

    def _compare_totals(self) -> None:
        listed = {
            "statements": sum(map(len, self._statements.values())),
            "conditionals": sum(total for _, total in self._fractions.values())
            + 2 * sum(map(len, self._conditions.values())),
        }
        for kind, count in listed.items():
            if (total := stated(self.metrics, kind)) not in (None, count):
                message = f"A file's stated number of {kind} differs from its records, which are what is counted"
                self._report.warn(message, f"{self.path}: {total} stated, {count} listed")

    def _unnamed_functions(self) -> list[Function] | None:
        """Istanbul gives only their number. Those that ran come first, so that a merge keeps the best figure."""
        total, ran = stated(self.metrics, "methods"), stated(self.metrics, "coveredmethods")
        if not total or ran is None or not 0 <= ran <= total <= _FUNCTIONS_FOR_A_LINE * (len(self._statements) + 1):
            return None
        return [Function(f"(unnamed {number + 1})", 0, int(number < ran)) for number in range(total)]


def _line_hits(counts: list[int]) -> int:
    """The highest, but a count that went below zero outweighs a miss, for the host to mark."""
    return max((hits for hits in counts if 0 < hits < 2**63), default=max(counts, key=abs))
