"""Go in the code graph."""

from covledger_graph_api.files import Files, folder, join, only_nearest
from covledger_graph_api.semantics import Semantics


def _locate(files: Files, path: str, spec: str) -> str | None:
    for name, root in files.packages("go.mod"):
        if f"{spec}/".startswith(name + "/") and files.inside(base := join(root, spec[len(name) + 1 :])):
            return base + "/"
    if "/" not in spec or files.packages("go.mod"):
        return None
    folders = {folder(each) for each in files.in_folders_named(spec.rpartition("/")[2])}
    found = only_nearest(path, sorted(each for each in folders if "." in spec and spec.endswith("/" + each)))
    return found and found + "/"


SEMANTICS = Semantics(
    nodes={
        "member": "qualified_type selector_expression",
        "call": "call_expression",
        "typed": "composite_literal type_assertion_expression",
        "first": "expression_list generic_type parenthesized_expression",
        "last": "unary_expression",
        "indexed": "index_expression",
        "literal": "false interpreted_string_literal raw_string_literal true",
        "null": "nil",
        "wrapped": "parenthesized_type pointer_type",
        "generic": "generic_type",
        "list": "array_type slice_type",
        "map": "map_type",
        "block": "block",
    },
    names={
        "vague": "any",
        "null": "nil",
        "allocator": "new",
        "opaque": "copy min max",
    },
    version_marks=r"[/.]v\d+$|(?:^|(?<=/))go-",
    own_object=(),
    has_implicit_interfaces=True,
    methods="folder",
    unimported="folder",
    loads_folders=True,
    locate=_locate,
    manifest=("go.mod", rb'(?m)^module\s+"?([^\s"]+)'),
    definitions_run=False,
)
