"""From a stack trace, or a compiler's complaint, to a failure's cause."""

import re
from pathlib import Path

from attrs import frozen

from ._sources import Sources

_FRAME = re.compile(r"^\s*at (?:\S*/)?([\w.$]+)\.([^.(\n]+)\(([^:()\n]+):(\d+)\)", re.MULTILINE)
_PLACE = re.compile(r"(/[^\n:]+\.(?:java|kt|groovy|scala)):\s?[\[(]?(\d+)")


@frozen
class Frame:
    file: str
    line: int
    function: str | None = None


@frozen
class Cause:
    message: str
    frames: tuple[Frame, ...]
    traceback: str | None = None


def thrown(message: str, stack: str, module: Path, sources: Sources, *, whole: bool) -> Cause:
    chain = stack.split("\nCaused by: ")
    headings = [re.split(r"\n\s+(?:at |\.\.\. \d)", each)[0].strip() for each in chain]
    # The first cause is where it went wrong, unless that lies wholly in libraries.
    frames = next((found for each in reversed(chain) if (found := _frames(each, module, sources))), ())
    said = "\nCaused by: ".join(dict.fromkeys(filter(None, [headings[0] or message, headings[-1]])))
    return Cause(said or "It failed, and said nothing.", frames, stack if whole else None)


def _frames(stack: str, module: Path, sources: Sources) -> tuple[Frame, ...]:
    found = []
    for owner, method, name, line in reversed(_FRAME.findall(stack)):
        if path := sources.named(module, owner.rpartition(".")[0], name):
            found.append(Frame(str(path), int(line), method))
    return tuple(found)


def refused(said: str, *, whole: bool) -> Cause:
    errors = "\n".join(line for line in said.splitlines() if "warning:" not in line)
    frames = tuple(Frame(file, int(line)) for file, line in _PLACE.findall(errors)[:1])
    return Cause(said.strip(), frames, said if whole else None)
