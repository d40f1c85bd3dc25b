"""How a language's names are bound and found. The defaults are what is assumed of a language that says nothing."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from attrs import field, frozen
from tree_sitter import Node

from .files import Files

TEST_AFFIX = r"^test_|_tests?$|\.(?:test|spec)$|(?<=[a-z0-9])Tests?$"

NodeRole = Literal[
    "member",  # `a.b`
    "nested",  # A member whose further parts are its last child, as in `a::(b::c)`
    "call",  # Of its field `function`, or else `name`
    "method_call",  # With the fields `object` and `name`
    "typed",  # An instance of its field `type`, or else of its first child
    "cast",  # An instance of its last child
    "first",  # It has the value of its first child
    "last",
    "indexed",
    "slice",
    "sequence",  # A list or tuple that is written out
    "mapping",  # The same of a map. Its children are pairs, or names that stand for both key and value
    "constant",  # What such a map's key, or an index, can be
    "pattern",  # Names that a sequence is unpacked to
    "keyword",  # An argument that has a name, and then a value
    "literal",
    "null",
    "own",  # A keyword that is looked up as a name, such as `this`
    "wrapped",  # The type that its last child is
    "generic",  # A type, then a list of its arguments or, if it is `indexed` too, the arguments themselves
    "union",
    "list",
    "map",
    "block",
]
NameRole = Literal[
    "transparent",  # Generic types that stand for their first argument
    "union",
    "class_of",
    "list",
    "map",
    "vague",  # Types that say nothing
    "inferred",  # Written where a type would be
    "null",
    "marker",  # Outside bases that bring no members
    "cast",  # `module.function`, which takes a type and then a value
    "allocator",  # Built-in functions that take a type, and give an instance of it
    "opaque",  # Outside functions whose result may well be one of the project's own objects
    "same",  # Methods that give the object itself
    "item",  # Methods that give an item of a list or map
    "items",
    "constructor",
    "called",  # The method that calling an object runs
    "entered",  # The method whose result `@entered` binds
    "iterated",  # The method that gives an iterator, and the iterator's that gives an item
    "advanced",
    "subscripted",
]


def text(node: Node) -> str:
    """Cut short, and without tabs, which the graph stores names between."""
    return (node.text or b"")[:200].decode(errors="replace").replace("\t", " ")


class Declaration(NamedTuple):
    """What a definition's decorators make of it."""

    whole: Node
    """With them."""
    role: Literal["plain", "stub", "getter", "accessor"] = "plain"
    """A stub is no node. An accessor is one, but its name goes on meaning the getter."""
    first_parameter: Literal["plain", "instance", "class"] = "plain"
    """If it is a method."""


class Imported(NamedTuple):
    name: str
    """What it binds, or `*`."""
    module: str
    members: list[str]
    node: Node


@frozen(kw_only=True)
class Semantics:
    family: str = ""
    """Languages whose files may use one another's definitions share it."""
    nodes: dict[NodeRole, str] = field(factory=dict)
    """The grammar's node types, between spaces."""
    names: dict[NameRole, str] = field(factory=dict)
    """The built-in types and functions, between spaces."""

    prepare: Callable[[bytes], bytes] | None = None
    """Blanks what would mislead the grammar. The length must stay."""
    declaration: Callable[[Node], Declaration] = Declaration
    imports: Callable[[Node], Iterable[Imported]] | None = None
    """Reads an `@use`."""
    version_marks: str = ""
    """A regular expression for the parts of an imported path that `@as_last` leaves out of its name."""
    test_affix: str = TEST_AFFIX
    """A regular expression for what a test file's stem adds to that of the file that it tests."""

    own_object: tuple[str, ...] = ("this", "self")
    own_modules: tuple[str, ...] = ()
    """Keywords that name a module by its place, as `super` and `self` may."""
    has_implicit_this: bool = False
    super_constructs: bool = True
    """Calling `super` runs the bases' constructor."""
    constructors_take_class_name: bool = False
    constructors_are_methods: bool = False
    """They can be called by their own name too."""
    variants_are_called: bool = False
    keys_are_members: bool = False
    follows_arguments: bool = False
    """Its query marks each `@parameter`, and a call has the field `arguments`."""
    has_implicit_interfaces: bool = False
    methods: Literal["inside", "folder", "anywhere"] = "inside"
    """Where a type's methods may be written."""
    unimported: Literal["nothing", "modules", "folder", "package", "anything"] = "anything"
    """What a file sees without importing it. A package spans the folders of its name."""
    folders_hold_definitions: bool = True
    """A folder's members are the definitions in its files, not the files."""
    loads_folders: bool = False
    """A file's own statements run whenever any file of its folder is used."""
    files_are_classes: bool = False
    imports_are_textual: bool = False
    """`@everything` only hints at which definition of a name is meant."""

    locate: Callable[[Files, str, str], str | None] | None = None
    """(files, importing path, module as written) -> a file, or a folder with a slash after it, or `None` if outside."""
    submodule: Callable[[Files, str, str], str | None] | None = None
    """(files, a located module, a name that it does not define) -> the same."""
    manifest: tuple[str, bytes] | None = None
    """The name of the file at a package's top, and a regular expression whose group is the package's name."""

    is_indented: bool = False
    """No line closes a function, and reports derive its calls from its lines."""
    definitions_run: bool = True
    """Defining a function may count as running its first line."""
