"""C and C++ in the code graph."""

import re

from attrs import evolve

from covledger_graph_api.files import Files, ending, folder, join, only_nearest, stem
from covledger_graph_api.semantics import Semantics

_MACROS = re.compile(
    rb"(?:(?<=\bclass )|(?<=\bstruct ))[A-Z][A-Z0-9]*_[A-Z0-9_]++(?= (?!final)\w++\s*+(?::|\{|final))"
    rb"|^[A-Z][A-Z0-9_]{0,40}_(?:API|EXPORT|EXTERN|INLINE)(?= +\w)|\b(?:[A-Z]{1,20}_){0,4}(?:GUARDED_BY|LOCKS_REQUIRED"
    rb"|LOCKS_EXCLUDED)\([^()\n]*+\)",
    re.MULTILINE,
)
"""Those that only decorate a declaration, and make the grammar misread it."""


def _without_macros(source: bytes) -> bytes:
    return _MACROS.sub(lambda found: b" " * len(found[0]), source)


def _locate(files: Files, path: str, spec: str) -> str | None:
    name = spec.strip("<>")
    if spec == name and files.exists(beside := join(folder(path), name)):
        return beside
    found = ending(files.with_stem(stem(name)), name)
    return only_nearest(path, (each for each in found if spec == name or "/" in name or "include/" in each))


C = Semantics(
    nodes={
        "member": "attribute field_expression qualified_identifier",
        "nested": "qualified_identifier",
        "call": "call_expression",
        "typed": "cast_expression compound_literal_expression new_expression",
        "first": "conditional_expression parenthesized_expression template_function template_method template_type",
        "last": "pointer_expression unary_expression",
        "indexed": "subscript_expression",
        "literal": "concatenated_string false primitive_type raw_string_literal string_literal true",
        "null": "null nullptr",
        "own": "this",
        "wrapped": "struct_specifier type_descriptor",
        "generic": "template_type",
        "block": "compound_statement",
    },
    names={
        "transparent": "unique_ptr shared_ptr",
        "list": "list set deque vector tuple",
        "map": "map unordered_map",
        "vague": "any auto",
        "inferred": "auto",
        "opaque": "next copy min max get load make_unique make_shared",
        "same": "clone bind",
        "item": "get",
    },
    family="c",
    prepare=_without_macros,
    own_object=(),
    methods="anywhere",
    imports_are_textual=True,
    locate=_locate,
)
CPP = evolve(C, own_object=("this",), has_implicit_this=True, constructors_take_class_name=True)
