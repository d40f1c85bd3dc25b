"""Python in the code graph."""

import sys

from tree_sitter import Node

from covledger_graph_api.files import Files, ending, first_existing, folder, join, only_nearest
from covledger_graph_api.semantics import TEST_AFFIX, Declaration, Semantics, text


def _module_at(files: Files, base: str) -> str | None:
    found = first_existing(files, (join(base, "__init__.py"), base + ".py", base + ".pyi"))
    return found or (base + "/" if files.inside(base) else None)


def _locate(files: Files, path: str, spec: str) -> str | None:
    name = spec.lstrip(".")
    tail, last = name.replace(".", "/"), name.rpartition(".")[2]
    if dots := len(spec) - len(name):
        return _module_at(files, join(folder(path), *[".."] * (dots - 1), tail))
    roots = {each[: -len(tail) - 3] for each in ending(files.with_stem(last), tail + ".py")}
    roots |= {each[: -len(tail)] for each in ending(map(folder, files.in_folders_named(last)), tail)}
    usable = []
    for root in sorted(roots):
        above, regular = path.startswith(root), _module_at(files, root + tail) != root + tail + "/"
        if name.partition(".")[0] in sys.stdlib_module_names and not (root == path[: path.rfind("/") + 1] and regular):
            continue
        # A folder that is a package is not on the import path, and another's test folder is not on ours.
        if not (root and files.exists(root + "__init__.py")) and (above or (regular and not files.is_test(root))):
            usable.append(root)
    chosen = only_nearest(path, [each for each in usable if path.startswith(each)] or usable)
    return None if chosen is None else _module_at(files, chosen + tail)


def _submodule(files: Files, module: str, name: str) -> str | None:
    return _module_at(files, join(folder(module), name)) if module.endswith(("/", "__init__.py")) else None


def _declaration(node: Node) -> Declaration:
    whole, decorators = node, set[str]()
    parent = node.parent if node.type in ("function_definition", "class_definition") else None
    if parent and parent.type == "decorated_definition":
        whole, decorators = parent, {text(each)[1:].rpartition(".")[2] for each in parent.named_children[:-1]}
    found, name = Declaration(whole, first_parameter="instance"), node.child_by_field_name("name")
    if "staticmethod" in decorators:
        found = Declaration(whole)
    elif "classmethod" in decorators or (name and name.text == b"__new__"):
        found = Declaration(whole, first_parameter="class")
    if "overload" in decorators:
        return found._replace(role="stub")
    if decorators & {"setter", "deleter"}:
        return found._replace(role="accessor")
    return found._replace(role="getter") if any(each.endswith("property") for each in decorators) else found


SEMANTICS = Semantics(
    nodes={
        "member": "attribute member_type",
        "call": "call",
        "first": "await boolean_operator conditional_expression generic_type parenthesized_expression",
        "last": "assignment named_expression",
        "indexed": "subscript",
        "slice": "slice",
        "sequence": "expression_list list set tuple",
        "mapping": "dictionary",
        "constant": "string",
        "pattern": "list_pattern pattern_list tuple_pattern",
        "keyword": "keyword_argument",
        "literal": "comparison_operator concatenated_string dictionary_comprehension false float "
        "generator_expression integer list_comprehension set_comprehension string true",
        "null": "none",
        "wrapped": "type",
        "generic": "generic_type subscript",
        "union": "binary_operator union_type",
        "block": "block",
    },
    names={
        "transparent": "Optional Final ClassVar Annotated Awaitable Required Result",
        "union": "Union",
        "class_of": "type Type",
        "list": "list List Sequence MutableSequence Iterable Iterator Generator Collection set Set frozenset "
        "deque Array tuple Tuple AsyncIterator",
        "map": "dict Dict Mapping MutableMapping defaultdict Map",
        "vague": "Any any object Callable",
        "null": "None",
        "marker": "Generic Protocol ABC object",
        "cast": "typing.cast",
        "opaque": "getattr next copy deepcopy min max get pop popleft setdefault cast replace partial wraps "
        "update_wrapper TypeVar NewType import_module load loads type create unwrap",
        "same": "clone bind",
        "item": "get pop setdefault",
        "items": "values",
        "constructor": "__init__",
        "called": "__call__",
        "entered": "__enter__",
        "iterated": "__iter__",
        "advanced": "__next__",
        "subscripted": "__getitem__",
    },
    declaration=_declaration,
    test_affix=rf"^(?:test_)?__init__$|{TEST_AFFIX}",
    own_object=(),
    super_constructs=False,
    constructors_are_methods=True,
    follows_arguments=True,
    unimported="nothing",
    folders_hold_definitions=False,
    locate=_locate,
    submodule=_submodule,
    is_indented=True,
)
