"""JavaScript and TypeScript in the code graph."""

import re

from covledger_graph_api.files import Files, first_existing, folder, join
from covledger_graph_api.semantics import Semantics

_SCRIPTS = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".d.ts")


def _script_at(files: Files, base: str) -> str | None:
    bare = re.sub(r"\.[cm]?jsx?$", "", base)
    index = join(base, "index")
    return first_existing(files, (base, *(bare + end for end in _SCRIPTS), *(index + end for end in _SCRIPTS)))


def _locate(files: Files, path: str, spec: str) -> str | None:
    if spec.startswith("."):
        return _script_at(files, join(folder(path), spec))
    if spec.startswith(("@/", "~/")):  # The usual aliases for a project's sources.
        parts = path.split("/")[:-1]
        places = [("/".join(parts[:count]), spec[2:]) for count in range(len(parts), -1, -1)]
    else:
        named = files.packages("package.json")
        places = [(root, spec[len(name) + 1 :]) for name, root in named if f"{spec}/".startswith(name + "/")]
    bases = (join(root, sources, rest) for root, rest in places for sources in ("src", "source", "", "lib"))
    return next(filter(None, (_script_at(files, base) for base in bases)), None)


SEMANTICS = Semantics(
    nodes={
        "member": "member_expression nested_identifier nested_type_identifier",
        "call": "call_expression",
        "typed": "new_expression",
        "cast": "as_expression",
        "first": "await_expression generic_type non_null_expression parenthesized_expression "
        "satisfies_expression template_type",
        "last": "unary_expression",
        "indexed": "subscript_expression",
        "sequence": "array",
        "mapping": "object",
        "constant": "property_identifier shorthand_property_identifier string",
        "pattern": "array_pattern",
        "literal": "false number predefined_type regex string template_string true",
        "null": "null undefined",
        "own": "super this",
        "wrapped": "parenthesized_type readonly_type type type_annotation",
        "generic": "generic_type template_type",
        "union": "union_type",
        "list": "array_type",
        "block": "statement_block",
    },
    names={
        "transparent": "Optional Option Result Promise Awaitable Readonly Partial Required",
        "class_of": "Type",
        "list": "List Iterable Iterator Generator Collection Set Array ReadonlyArray AsyncIterator",
        "map": "Map Record",
        "vague": "any object Object unknown",
        "null": "null undefined",
        "opaque": "next copy min max get pop replace partial load assign create expect require",
        "same": "clone bind",
        "item": "get pop",
        "items": "values",
        "constructor": "constructor",
    },
    family="javascript",
    keys_are_members=True,
    follows_arguments=True,
    unimported="nothing",
    locate=_locate,
    manifest=("package.json", rb'"name"\s*:\s*"([^"]+)"'),
)
