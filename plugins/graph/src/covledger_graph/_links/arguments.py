"""What a file's own calls pass to its functions. Other files' calls are left out, so that it is linked alone."""

from collections.abc import Iterator, Sequence

from .._records import CLASSES, PARAMETER, Use
from .resolver import Resolver
from .values import OPEN, Value
from .world import World

_ROUNDS = 4


def pass_arguments(world: World, resolver: Resolver, path: str, uses: Sequence[Use]) -> None:
    """A function that was passed may be passed more, so it takes a few rounds."""
    for _ in range(_ROUNDS):
        is_news = False
        for use in uses:
            for function, skipped in _callees(world, resolver, path, use.chain):
                names = world.names(path, function.key + "::)") or ()
                for place, chain in use.arguments:
                    at = int(place) - skipped if place.isdigit() else None
                    name = place if at is None else names[at] if 0 <= at < len(names) else ""
                    is_news |= bool(name) and resolver.give(f"{function.key}{PARAMETER}{name}", chain)
        if not is_news:
            return
        resolver.forget_passed()
        uses = [use for use in uses if OPEN in resolver.follow(path, use.chain)]


def _callees(world: World, resolver: Resolver, path: str, chain: str) -> Iterator[tuple[Value, int]]:
    """Each with the number of arguments that only name its object, as in `Base.method(self, x)`."""
    before, _, last = chain.rpartition("\t")
    is_unbound = last.startswith(".") and any(each.tag == "definition" for each in resolver.follow(path, before))
    for value in resolver.follow(path, chain):
        if value.tag == "instance":
            yield from ((each, 0) for each in resolver.special(value, "called") if each.path == path)
        elif value.tag == "definition" and world.symbol(value.path, value.key)[0] in CLASSES:
            yield from ((each, 0) for each in resolver.member(value, "+") if each.path == path)
        elif value.tag == "definition" and value.path == path:
            yield value, int(is_unbound and world.names(path, value.key + "::.") is not None)
