"""The ways in which a value gets to a name without being called by it: parameters, arguments and unpacking."""

from collections.abc import Iterator

from tree_sitter import Node

from covledger_graph_api.semantics import text

from .._conventions import Dialect
from .chains import Chain, Reader, is_spread, parts_of

_MOST_ARGUMENTS, _DEEPEST = 12, 8


def is_followed(chain: Chain) -> bool:
    """Whether it may lead to the project's own code."""
    return chain[0][0] in "ndmcp"


def arguments_of(reader: Reader, dialect: Dialect, call: Node) -> tuple[tuple[str, str], ...]:
    """(position or keyword, chain)"""
    found, is_counted = [], True
    listed = call.child_by_field_name("arguments")
    for position, node in enumerate(parts_of(listed)[:_MOST_ARGUMENTS] if listed else ()):
        is_counted &= not is_spread(node)
        if node.type in dialect.nodes["keyword"]:
            place, chain = text(node.named_children[0]), reader.value(node.named_children[-1])
        elif is_counted:
            place, chain = str(position), reader.value(node)
        else:
            continue
        if is_followed(chain):
            found.append((place, "\t".join(chain)))
    return tuple(found)


def positional_names(parameters: Node) -> list[str]:
    """A parameter that is a pattern has an empty name."""
    names = []
    for node in parts_of(parameters):
        if is_spread(node):
            break
        if (written := text(node)) != "/":
            name = written.replace("=", ":").partition(":")[0].strip(" ?").rpartition(" ")[2]
            names.append(name if name.isidentifier() else "")
    return names


def unpacked(dialect: Dialect, pattern: Node, depth: int = 0) -> Iterator[tuple[Node, Chain]]:
    """Each name, with the steps from the whole value to its own."""
    parts = parts_of(pattern) if depth < _DEEPEST else []
    rest = next((at for at, each in enumerate(parts) if is_spread(each)), len(parts))
    # A hole, as in `[, b]`, moves what follows it.
    if sum(each.type == "," for each in pattern.children) > len(parts) or text(pattern).startswith("[,"):
        return
    for at, node in enumerate(parts):
        if at == rest:
            step, node = f"@{at}:{at + 1 - len(parts) or ''}", next(iter(node.named_children), node)
        else:
            step = f"@{at if at < rest else at - len(parts)}"
        if node.type == "identifier":
            yield node, (step,)
        elif node.type in dialect.nodes["pattern"]:
            yield from ((name, (step, *steps)) for name, steps in unpacked(dialect, node, depth + 1))
