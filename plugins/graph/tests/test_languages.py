import pytest
import tree_sitter_python

from covledger.api import CovledgerError, Language, hookimpl
from covledger_graph_api import GraphLanguage
from covledger_graph_api.semantics import Semantics


def test_python_calls_follow_imports_types_and_bases(indexed):
    graph = indexed(
        {
            "src/shop/__init__.py": "from .cart import Cart as Basket\nfrom .tax import *\n",
            "src/shop/tax.py": "def rate(): ...\ndef split(): ...\n",
            "src/shop/cart.py": """
import typing as t
from . import tax

class Base:
    def __init__(self): ...
    def total(self):
        return self.fee() + tax.rate()
    def fee(self): ...
    def split(self): ...

class Cart(Base):
    def fee(self):
        return super().fee()
    @property
    def size(self): ...
    @t.overload
    def copy(self, a: int): ...
    def copy(self, a) -> "Cart": ...
""",
            "app.py": """
import shop
from shop import Basket, rate

def made():
    cart = Basket()
    return cart.copy(1).total()
def typed(carts: list[shop.Basket] | None):
    return [each.size for each in carts]
def shadowed(rate, text: str):
    return rate(), text.split(), "a b".split()
def starred():
    return rate()
def untyped(thing):
    return thing.fee()
""",
        }
    )

    assert graph.edges() == {
        "Base::total -> Base::fee",
        "Base::total -> Cart::fee?",
        "Base::total -> rate",
        "Cart::fee -> Base::fee",
        "made -> Cart",
        "made -> Base::__init__",
        "made -> Cart::copy",
        "made -> Base::total",
        "typed -> Cart::size",
        "starred -> rate",
        "untyped -> Base::fee?",
        "untyped -> Cart::fee?",
    }
    assert graph.edges("inherits") == {"Cart -> Base"}
    assert graph.edges("has_type") == {"typed -> Cart", "Cart::copy -> Cart"}


PROJECTS = {
    "javascript": (
        {
            "lib/tax.js": "function rate() {}\nmodule.exports = { rate };\n",
            "lib/row.jsx": "export default function Row() {}\n",
            "lib/cart.jsx": """
import Line from './row';
const { rate } = require('./tax');
export class Cart { constructor() {} total() { return rate(); } show = () => <Line n={this.total()} />; }
""",
            "cart.test.js": "import {Cart} from './lib/cart';\ntest('adds up', () => { new Cart().total(); });\n",
        },
        "Cart::total -> rate, Cart::show -> Row, Cart::show -> Cart::total, adds up -> Cart, "
        "adds up -> Cart::constructor, adds up -> Cart::total",
        ("tests", "cart.test.js -> lib/cart.jsx"),
    ),
    "typescript": (
        {
            "src/index.ts": "export * from './tax.js';\n",
            "src/tax.ts": "export interface Tax { rate(): number }\nexport class Vat implements Tax { rate() {} }\n",
            "src/cart.tsx": """
import {type Tax, Vat as Default} from './index.js';
class Cart { constructor(private tax: Tax) {} total() { return this.tax.rate(); } }
export const Page = (rows: Default[]) => { for (const row of rows) row.rate(); return <b />; };
""",
        },
        "Cart::total -> Tax::rate, Cart::total -> Vat::rate?, Page -> Vat::rate",
        ("implements", "Vat -> Tax"),
    ),
    "go": (
        {
            "go.mod": "module example.org/shop\n",
            "cart.go": "package shop\ntype Cart struct{ Base }\ntype Base struct{}\nfunc New() (*Cart, error) {}\n",
            "total.go": "package shop\nfunc (b *Base) Fee() {}\nfunc (c *Cart) Total() { c.Fee() }\n",
            "cmd/main.go": """package main
import ("bytes"; "example.org/shop")
func main() { cart, err := shop.New(); cart.Total(); var b bytes.Buffer; b.Fee() }
""",
        },
        "Cart::Total -> Base::Fee, main -> New, main -> Cart::Total",
        ("imports", "cmd/main.go -> cart.go, cmd/main.go -> total.go"),
    ),
    "rust": (
        {
            "Cargo.toml": '[package]\nname = "my-shop"\n',
            "src/lib.rs": "mod cart;\nmod tax;\npub use cart::Cart;\npub trait Priced { fn total(&self); }\n",
            "src/tax.rs": """pub fn rate() {}
mod tests { use super::*; #[test] fn is_low() { assert!(rate()); } }
""",
            "src/cart.rs": """use crate::{tax::{self}, Priced};
pub struct Cart;
impl Cart { pub fn new() -> Self { Cart } fn fee(&self) { tax::rate() } }
impl Priced for Cart { fn total(&self) { self.fee() } }
""",
            "tests/use.rs": "use my_shop::Cart;\nfn buy() { let cart = Cart::new(); cart.total(); }\n",
        },
        "tests::is_low -> rate, Cart::fee -> rate, Cart::total -> Cart::fee, buy -> Cart::new, buy -> Cart::total",
        ("implements", "Cart -> Priced"),
    ),
    "java": (
        {
            "src/tax/Tax.java": """package tax;
public class Tax { public int rate() { return rate(1); } int rate(int year) { return 0; } }
""",
            "src/shop/Base.java": "package shop;\nclass Base { void fee() {} }\n",
            "src/shop/Cart.java": """package shop;
import tax.Tax;
class Cart extends Base { Tax tax; Cart() {} void total() { fee(); tax.rate(); new Cart(); } }
""",
        },
        "Tax::rate -> Tax::rate, Cart::total -> Base::fee, Cart::total -> Tax::rate, Cart::total -> Cart, "
        "Cart::total -> Cart::Cart",
        ("inherits", "Cart -> Base"),
    ),
    "c": (
        {
            "include/tax.h": "typedef struct { int year; } Tax;\nint rate(Tax *tax);\n",
            "src/tax.c": '#include "tax.h"\nint rate(Tax *tax) { return 0; }\n',
            "src/cart.c": '#include "tax.h"\nstatic char *name(void) { rate(0); }\nint go(int (*rate)()) { rate(); }\n',
        },
        "name -> rate",
        ("imports", "src/tax.c -> include/tax.h, src/cart.c -> include/tax.h"),
    ),
    "cpp": (
        {
            "cart.h": """namespace shop {
class Base { public: int fee() { return 1; } };
class SHOP_EXPORT Cart : public Base { public: int total(); };
}
""",
            "cart.cpp": '#include "cart.h"\nnamespace shop { int Cart::total() { return fee(); } }\n',
            "main.cc": '#include "cart.h"\nint main(const shop::Cart& cart) { return cart.total(); }\n',
        },
        "shop::Cart::total -> shop::Base::fee, main -> shop::Cart::total",
        ("inherits", "shop::Cart -> shop::Base"),
    ),
}


@pytest.mark.parametrize("language", PROJECTS)
def test_calls_are_followed_across_files(indexed, language):
    files, calls, (kind, others) = PROJECTS[language]
    graph = indexed(files)

    assert graph.edges() == set(calls.split(", "))
    assert graph.edges(kind) == set(others.split(", "))
    assert {node["language"] for node in graph.ask("graph_query")["nodes"] if node["path"]} == {language}


def adding(query):
    class Starlark:
        @staticmethod
        @hookimpl
        def covledger_languages():
            yield Language("starlark", (".bzl",), tree_sitter_python.language, lambda: query)

    return ["evidence", "graph", Starlark]


def test_a_plugin_adds_a_language_with_a_grammar_and_its_tags_query(indexed):
    files = {"rules.bzl": "def build():\n    compile()\n", "tools.bzl": "def compile():\n    pass\n"}
    assert indexed(files).ask("graph_query")["nodes"] == []

    graph = indexed(plugins=adding(tree_sitter_python.TAGS_QUERY))

    assert graph.edges() == {"build -> compile"}
    assert graph.ask("graph_get_node", node="build")["node"]["language"] == "starlark"


def test_a_broken_query_is_named(indexed):
    with pytest.raises(CovledgerError, match="starlark does not load"):
        indexed({"rules.bzl": "x = 1\n"}, adding("(no_such_node) @name"))


def test_a_source_is_read_in_the_encoding_that_it_declares(indexed):
    source = "# coding: cp1251\ndef итог():\n    return 'да'\n".encode("cp1251")

    node = indexed({"cart.py": source}).ask("graph_get_node", node="итог")["node"]

    assert node["sources"][0]["excerpt"] == "def итог():"


def test_a_language_without_a_grammar_or_a_query_is_a_gap(indexed):
    class Partial:
        @staticmethod
        @hookimpl
        def covledger_languages():
            yield Language("bare", (".bare",))
            yield Language("unqueried", (".unq",), tree_sitter_python.language)
            yield Language("unparsed", (".unp",), query=lambda: "")

    graph = indexed({"a.bare": "x\n", "b.unq": "x\n", "c.unp": "x\n"}, ["evidence", "graph", Partial])

    assert graph.ask("graph_query")["gaps"][0].startswith("unsupported_files: No language reads 3 source files")


def test_a_plugin_says_where_its_imports_lead(indexed):
    class Loads:
        @staticmethod
        @hookimpl
        def covledger_extensions():
            yield GraphLanguage("starlark", lambda: Semantics(locate=lambda files, path, name: f"lib/{name}_v2.bzl"))

    files = {"rules.bzl": "import tools\n", "lib/tools_v2.bzl": "x = 1\n"}
    graph = indexed(files, [*adding("(import_statement name: (_) @module)"), Loads])

    assert graph.edges("imports") == {"rules.bzl -> lib/tools_v2.bzl"}
