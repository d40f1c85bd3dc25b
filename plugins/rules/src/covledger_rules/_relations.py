"""Which rules of a generation depend on which, found by name when one is asked about."""

from collections import defaultdict
from collections.abc import Iterator

from ._generations import Generation, Placed


class Dependencies:
    def __init__(self, generation: Generation) -> None:
        self._entries = defaultdict[str, list[Placed]](list)
        """A function's bare name -> its outermost rules."""
        self._callers = defaultdict[str, list[Placed]](list)
        for unit in generation.units.values():
            for each in unit.rules:
                if each.rule.parent is None and each.rule.owner != each.rule.holder:
                    self._entries[each.rule.owner.rpartition("::")[2]].append(each)
                for name in {call.rpartition(".")[2] for call in each.rule.traits.calls}:
                    self._callers[name].append(each)

    def needed_by(self, placed: Placed) -> Iterator[tuple[Placed, str]]:
        """The rules that it depends on, and why."""
        for other in placed.unit.rules:
            if name := _shared_name(placed, other):
                yield other, f"reads {name}, which the other assigns"
        for call in placed.rule.traits.calls:
            for other in _called(placed, call, self._entries.get(call.rpartition(".")[2], [])):
                yield other, f"calls {other.rule.owner}, which holds the other"

    def needing(self, placed: Placed) -> Iterator[tuple[Placed, str]]:
        """The rules that depend on it, and why."""
        for other in placed.unit.rules:
            if name := _shared_name(other, placed):
                yield other, f"reads {name}, which this one assigns"
        name = placed.rule.owner.rpartition("::")[2]
        named = self._entries.get(name, [])
        for other in self._callers.get(name, ()) if placed.rule.parent is None else ():
            calls = (call for call in other.rule.traits.calls if call.rpartition(".")[2] == name)
            # Most fail the first, cheap test.
            if any(_called(other, call, [placed]) and placed in _called(other, call, named) for call in calls):
                yield other, f"calls {placed.rule.owner}, which holds this one"


def _called(caller: Placed, call: str, named: list[Placed]) -> list[Placed]:
    """Of the rules in functions of that name, those of the one function that the call can mean."""
    (through, dot, name), holder, folder = call.rpartition("."), caller.rule.holder, caller.path.rpartition("/")[0]
    named = [each for each in named if _family(each) == _family(caller)]
    found = []
    if through:
        found = [e for e in named if through in (*e.path.rpartition(".")[0].split("/")[-2:], e.rule.holder)]
    elif holder and (dot or (caller.unit.syntax and caller.unit.syntax.has_implicit_this)):
        found = [each for each in named if each.rule.holder == holder and each.path.rpartition("/")[0] == folder]
    if not dot and not found:
        plain = [each for each in named if each.rule.owner == name]
        found = [each for each in plain if each.unit is caller.unit] or plain
    functions = {each.place[:2] for each in found}
    return found if len(functions) == 1 and caller.place[:2] not in functions else []


def _family(placed: Placed) -> str | None:
    unit = placed.unit
    return unit.syntax.family if unit.syntax and unit.syntax.family else unit.file.language


def _shared_name(reader: Placed, writer: Placed) -> str | None:
    one, other = reader.rule, writer.rule
    for name in other.traits.writes if reader is not writer else ():
        if any(read == name or read.startswith(name + ".") for read in one.traits.reads):
            if name.startswith("."):
                if one.holder == other.holder:
                    return name[1:]
            # A local that is assigned later, or in an earlier arm of the same chain, cannot have been read.
            elif (one.owner == other.owner and writer.index < reader.index and not _excludes(reader, writer)) or (
                one.owner and not other.owner
            ):
                return name
    return None


def _excludes(reader: Placed, writer: Placed) -> bool:
    rule = reader.rule
    while rule.parent is not None and rule.parent != writer.index:
        rule = reader.unit.rules[rule.parent].rule
    return rule.parent is not None and rule.probe.chained
