"""Rust in the code graph."""

from collections.abc import Iterator

from tree_sitter import Node

from covledger_graph_api.files import Files, first_existing, folder, join, stem
from covledger_graph_api.semantics import Imported, Semantics, text


def _folder_of(path: str) -> str:
    return folder(path) if stem(path) in ("mod", "lib", "main") else path.removesuffix(".rs")


def _locate(files: Files, path: str, spec: str) -> str | None:
    if spec == "self":
        return path
    if spec == "super":
        above = folder(_folder_of(path))
        return first_existing(files, (above + ".rs", *(join(above, each) for each in ("mod.rs", "lib.rs", "main.rs"))))
    if spec == "crate":
        parts = path.split("/")[:-1]
        roots = (join("", *parts[:n], each) for n in range(len(parts), -1, -1) for each in ("lib.rs", "main.rs"))
        return path if stem(path) in ("lib", "main") else first_existing(files, roots) or path
    crates = (join(root, "src/lib.rs") for name, root in files.packages("Cargo.toml") if name.replace("-", "_") == spec)
    found = _submodule(files, path, spec.removeprefix("self::"))
    return found if found and found != path else first_existing(files, crates)


def _submodule(files: Files, module: str, name: str) -> str | None:
    if name == "super":
        return _locate(files, module, name)
    base = join(_folder_of(module), name)
    return first_existing(files, (base + ".rs", base + "/mod.rs", join(folder(module), name + ".rs")))


def _imports(root: Node) -> Iterator[Imported]:
    """A `use` nests as no query can."""
    waiting: list[tuple[Node, list[str]]] = [(root, [])]
    while waiting:
        node, path = waiting.pop()
        inner = node.named_children
        if node.type in ("use_list", "scoped_use_list"):
            more = text(inner[0]).split("::") if node.type == "scoped_use_list" and len(inner) > 1 else []
            waiting += [(each, path + more) for each in (inner[-1:] if more else inner)]
        elif "comment" not in node.type:
            written = inner[:1] if node.type in ("use_as_clause", "use_wildcard") else [node]
            first, *rest = path + [part.strip() for each in written for part in text(each).split("::")] or [""]
            rest = [each for each in rest if each != "self"]
            name = text(inner[-1]) if node.type == "use_as_clause" else [first, *rest][-1]
            yield Imported("*" if node.type == "use_wildcard" else name, first, rest, node)


SEMANTICS = Semantics(
    nodes={
        "member": "attribute field_expression qualified_type scoped_identifier scoped_type_identifier",
        "call": "call_expression struct_expression",
        "typed": "type_cast_expression",
        "first": "await_expression generic_function generic_type parenthesized_expression try_expression",
        "last": "reference_expression unary_expression",
        "indexed": "index_expression",
        "literal": "array_expression primitive_type raw_string_literal string_literal",
        "own": "crate self super",
        "wrapped": "abstract_type dynamic_type pointer_type reference_type",
        "generic": "generic_type",
        "list": "array_type",
        "block": "block",
    },
    names={
        "transparent": "Box Rc Arc Option Result",
        "list": "Iterator Vec",
        "map": "Map HashMap BTreeMap",
        "vague": "Any",
        "opaque": "next copy min max get pop cast replace load create unwrap expect",
        "same": "unwrap expect clone as_ref as_mut borrow borrow_mut iter",
        "item": "get pop",
        "items": "values",
    },
    imports=_imports,
    own_object=("self",),
    own_modules=("crate", "super", "self"),
    variants_are_called=True,
    methods="anywhere",
    unimported="modules",
    locate=_locate,
    submodule=_submodule,
    manifest=("Cargo.toml", rb'(?m)^name\s*=\s*"([^"]+)"'),
)
