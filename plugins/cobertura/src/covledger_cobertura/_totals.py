"""Checking the root element's line totals against the records."""

from attrs import Factory, define

from covledger.api import Report, parse_count, quote


@define
class _Range:
    """What a tool could rightly state: some count a line once for its file, others each time that it is listed."""

    stated: str | None = None
    least_by_file: dict[str, int] = Factory(dict)
    most: int = 0

    def add(self, path: str, least: int, most: int) -> None:
        self.least_by_file[path] = max(least, self.least_by_file.get(path, 0))
        self.most += most

    def agrees(self) -> bool:
        try:
            return self.stated is None or sum(self.least_by_file.values()) <= parse_count(self.stated) <= self.most
        except ValueError:
            return False


@define
class StatedTotals:
    """Branch totals are not checked: Istanbul's include branches that it writes on no line."""

    comparable: bool = True
    _valid: _Range = Factory(_Range)
    _covered: _Range = Factory(_Range)

    def state(self, root: dict[str, str]) -> None:
        self._valid.stated, self._covered.stated = root.get("lines-valid"), root.get("lines-covered")

    def add(self, path: str, own: list[int], listed: list[dict[int, int]]) -> None:
        """`own` is the counts of a class's own lines; `listed` adds its repeats and its methods' other lines."""
        if self._valid.stated is None and self._covered.stated is None:
            return
        every = [hits for lines in listed for hits in lines.values()]
        self._valid.add(path, len(own), len(every))
        self._covered.add(path, len([hits for hits in own if hits > 0]), len(every) - every.count(0))

    def compare(self, report: Report) -> None:
        for name, total in (("lines-valid", self._valid), ("lines-covered", self._covered)):
            if self.comparable and not total.agrees():
                example = f"{name}={quote(total.stated)} against {total.most} records"
                report.warn("A stated total disagrees with the records, which were counted", example)
