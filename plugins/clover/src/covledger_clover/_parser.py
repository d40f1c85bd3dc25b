"""Walking the XML, one `<file>` at a time."""

from collections.abc import Iterator

from covledger.api import FileCoverage, Report, read_xml

from ._files import File, stated


def parse(report: Report) -> Iterator[FileCoverage]:
    reader = _Reader(report)
    for _ in read_xml(report, reader.start, reader.end):
        yield from reader.finished
        reader.finished.clear()
    if reader.stated_files > reader.listed_files:
        counts = f"{reader.stated_files} stated, {reader.listed_files} listed"
        report.warn("The report lists fewer files than its totals count, so it may have lost some", counts)


class _Reader:
    def __init__(self, report: Report) -> None:
        self.finished: list[FileCoverage] = []
        self.stated_files = self.listed_files = 0
        self._report = report
        self._open: list[str] = []
        self._package = ""
        self._file: File | None = None
        self._in_file = self._in_tests = False

    def start(self, name: str, attributes: dict[str, str]) -> None:
        parent = self._open[-1] if self._open else ""
        self._open.append(name)
        if self._in_tests:
            return
        if name == "line":
            if self._file:
                self._file.add(attributes)
            elif not self._in_file:
                raise ValueError("a <line> is outside any <file>, so it belongs to no file")
        elif name == "file":
            self._open_file(attributes)
        elif name == "metrics" and parent == "file" and self._file:
            self._file.metrics = attributes
        elif name == "metrics" and parent == "project":
            self.stated_files += stated(attributes, "files") or 0
        elif name == "package":
            self._package = attributes.get("name", "")
        elif name == "testproject":
            # It holds the tests' own sources, or gcovr's placeholder.
            self._in_tests = True

    def end(self, name: str) -> None:
        self._open.pop()
        if name == "file":
            self.finished += self._file.records() if self._file else ()
            self._file, self._in_file = None, False
        elif name == "package":
            self._package = ""
        elif name == "testproject":
            self._in_tests = False

    def _open_file(self, attributes: dict[str, str]) -> None:
        if self._in_file:
            raise ValueError("a <file> is inside another")
        path = attributes.get("path", "").strip() or attributes.get("name", "").strip()
        if not path:
            raise ValueError("a <file> has no path and no name")
        # Only on the JVM does a package name a folder.
        if path.endswith((".java", ".groovy")) and not {"/", "\\"} & set(path) and self._package != "default-pkg":
            path = "/".join([*filter(None, self._package.split(".")), path])
        self.listed_files += 1
        self._in_file = True
        self._file = File(path, self._report) if self._report.wanted(path) else None
