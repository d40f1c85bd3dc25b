"""Java in the code graph."""

from covledger_graph_api.files import Files, ending, folder, only_nearest
from covledger_graph_api.semantics import Semantics


def _locate(files: Files, path: str, spec: str) -> str | None:
    tail, last = spec.replace(".", "/"), spec.rpartition(".")[2]
    if found := only_nearest(path, ending(files.with_stem(last), tail + ".java")):
        return found
    folders = ending(map(folder, files.in_folders_named(last)), tail)
    return min(folders, key=lambda each: (files.is_test(each + "/"), each)) + "/" if folders else None


SEMANTICS = Semantics(
    nodes={
        "member": "field_access scoped_identifier scoped_type_identifier",
        "method_call": "method_invocation",
        "typed": "cast_expression object_creation_expression",
        "first": "generic_type parenthesized_expression",
        "last": "unary_expression",
        "indexed": "array_access",
        "literal": "boolean_type false floating_point_type integral_type string_literal true void_type",
        "null": "null_literal",
        "own": "super this",
        "generic": "generic_type",
        "list": "array_type",
        "block": "block",
    },
    names={
        "transparent": "Optional",
        "list": "List Iterable Iterator Collection Set ArrayList",
        "map": "Map HashMap",
        "vague": "Object var",
        "inferred": "var",
        "opaque": "next copy min max get pop cast replace load create",
        "same": "clone stream",
        "item": "get pop",
        "items": "values",
    },
    own_object=("this",),
    has_implicit_this=True,
    unimported="package",
    files_are_classes=True,
    locate=_locate,
)
