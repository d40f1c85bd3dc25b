"""A file's coverage as LCOV."""

from collections.abc import Iterator

from covledger.api import FileCoverage, Totals


def one_line(text: str) -> str:
    return text.replace("\n", " ").replace("\r", " ")


def section(file: FileCoverage) -> Iterator[str]:
    """Unreliable counts are left out, as they are from every total."""
    totals = Totals.of(file)
    yield f"SF:{file.path}\n"
    if file.functions is not None:
        # LCOV pairs FN with FNDA by name, so overloads need different ones.
        names: dict[str, int] = {}
        for function in (each for each in file.functions if each.hits >= 0):
            name = plain = one_line(function.name).strip() or "(anonymous)"
            while name in names:
                name = f"{plain}@{function.line}" if name == plain else f"{name}'"
            names[name] = function.hits
            yield f"FN:{function.line},{name}\n"
        yield from (f"FNDA:{hits},{name}\n" for name, hits in names.items())
        yield f"FNF:{totals.total_functions}\nFNH:{totals.covered_functions}\n"
    if totals.total_branches is not None:
        arms = {
            line: [1] * taken + [0] * (total - taken) for line, (taken, total) in (file.branch_counts or {}).items()
        }
        for (line, _), hits in (file.branches or {}).items():
            arms.setdefault(line, []).extend([hits] if hits >= 0 else [])
        for line, counts in sorted(arms.items()):
            unreached = file.lines.get(line) == 0
            yield from (f"BRDA:{line},0,{arm},{hits or ('-' if unreached else 0)}\n" for arm, hits in enumerate(counts))
        yield f"BRF:{totals.total_branches}\nBRH:{totals.covered_branches}\n"
    yield "".join([f"DA:{line},{hits}\n" for line, hits in file.lines.items() if hits >= 0])
    yield f"LF:{totals.total_lines}\nLH:{totals.covered_lines}\nend_of_record\n"
