"""JaCoCo's lines as covledger's coverage."""

from collections import Counter
from pathlib import Path

from covledger_verify_api.tracing import Covered

from ._measurement import Lines, Measurement
from ._sources import Sources


def covered(path: Path, whole: Lines, own: Lines, sources: Sources) -> Covered:
    """What `own` ran. A line that it ran has the branches that `whole` took there."""
    found, counts, text = Covered(), Counter[int](), sources.text(path).split("\n")
    for piece, line in sorted(whole.items()):
        number, has_run = line.number, piece in own and own[piece].has_run
        if number > len(text):
            # Kotlin numbers inlined code past the end of the file.
            continue
        found.lines[number] = has_run or found.lines.get(number, False)
        if line.is_lambda:
            found.regions[number, piece[1], number, piece[1]] = has_run
        # No passing test takes an assertion's other branch.
        for branch in range(0 if text[number - 1].lstrip().startswith("assert ") else line.branches):
            found.branches[number, str(counts[number])] = has_run and branch < line.taken
            counts[number] += 1
    for each in sources.listing(path).definitions:
        body = [found.lines[number] for number in range(each.first, each.last + 1) if number in found.lines]
        if each.owner and body:
            found.functions[f"{each.owner}.{each.name}", each.first, each.last] = any(body)
    return found


def write_lcov(report: Path, measurement: Measurement, sources: Sources) -> Path:
    with report.open("w", encoding="utf-8") as file:
        for path, lines in measurement.whole.items():
            found = covered(path, lines, lines, sources)
            file.write(f"SF:{path}\n")
            for (name, first, last), has_run in found.functions.items():
                file.write(f"FN:{first},{last},{name}\nFNDA:{has_run:d},{name}\n")
            file.writelines(f"BRDA:{line},0,{key},{taken:d}\n" for (line, key), taken in found.branches.items())
            file.writelines(f"DA:{line},{has_run:d}\n" for line, has_run in found.lines.items())
            file.write("end_of_record\n")
    return report
