"""From a syntax tree and its language's query to an `Extract`."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from msgspec.msgpack import encode
from tree_sitter import Node, Query, QueryCursor

from covledger_graph_api.semantics import text

from .._conventions import Dialect
from .._records import CALLABLE, CLASSES, PARAMETER, Definition, Extract, Interface, Span, Status, Use
from .chains import NOTHING, UNKNOWN, Chain
from .flows import arguments_of, is_followed, positional_names, unpacked
from .scopes import Binding, Scope, Scopes, fixed
from .tokens import Tokens

Match = dict[str, list[Node]]
_KINDS = CALLABLE | CLASSES | {"module", "field"}
_SOURCES: dict[str, Chain] = {"value": (), "each": ("e",), "entered": ("w",)}
_DECISION = re.compile(r"\b(?:WHY|DECISION|TRADEOFF):.*")
_EXCERPT, _DEEPEST_QUERY, _LONGEST_KEY = 140, 400, 600


class Extractor:
    def __init__(self, dialect: Dialect, source: bytes, root: Node, redact: Callable[[str], str]) -> None:
        self._dialect, self._semantics, self._language = dialect, dialect.semantics, dialect.name
        self._source, self._root, self._redact = source, root, redact
        self._lines, self._ascii = source.split(b"\n"), source.isascii()
        self._scopes = Scopes(root, dialect)
        self._read = self._scopes.reader
        self._defined: list[tuple[Scope, str, str, Node | None]] = []
        """(its scope, name, parent's key, body)"""
        self._symbols: dict[str, tuple[str, int]] = {}
        self._ordinals: Counter[str] = Counter()
        self._names: set[int] = set()
        self._uses: dict[tuple[str, str, Chain, int], Node] = {}
        self._passes: dict[tuple[Chain, tuple[tuple[str, str], ...]], Node] = {}
        self._signatures: dict[str, list[str]] = {}
        self._defaults: dict[str, Node] = {}
        self._whole = True

    def run(self, query: Query) -> tuple[Extract, list[bytes]]:
        """Also each definition's grams."""
        cursor = QueryCursor(query)
        cursor.set_max_start_depth(_DEEPEST_QUERY)
        numbered = cursor.matches(self._root)
        comments = [match["comment"][0] for _, match in numbered if "comment" in match]
        prose = [match["prose"][0] for _, match in numbered if "prose" in match]
        dedents = [match["indented"][0].end_byte for _, match in numbered if "indented" in match]
        matches = [match for _, match in numbered if match.keys().isdisjoint(("indented", "prose", "implies"))]
        called = {match["callee"][0].id for match in matches if "callee" in match}
        matches = [match for match in matches if "read" not in match or match["read"][0].id not in called]
        declaring = [match for match in matches if match.keys().isdisjoint(("callee", "read", "mention"))]
        self._define(declaring)
        for match in declaring:
            self._bind(match)
        for match in matches:
            self._use(match)
        # Of the patterns that match one operand, the last is the most particular.
        implying = sorted((each for each in numbered if "implies" in each[1]), key=lambda each: each[0])
        for match in {match["implies"][0].id: match for _, match in implying}.values():
            self._imply(match)
        interface = Interface(self._language, self._shared(), self._symbols)
        definitions, grams = self._definitions(comments, prose, dedents)
        uses = [Use(o, kind, "\t".join(chain), n, self._span(at)) for (o, kind, chain, n), at in self._uses.items()]
        uses.sort(key=lambda use: use.span)
        cited = {each.span[0] for each in definitions} | {each.span[0] for each in uses}
        uses += [
            Use("", "passes", "\t".join(to), -1, self._span(at), given) for (to, given), at in self._passes.items()
        ]
        lines = {line: self._excerpt(line) for line in sorted(cited)}
        whole = self._whole and not self._root.has_error and not _deeper(self._root, _DEEPEST_QUERY)
        status: Status = "indexed" if whole else "error"
        return Extract(status, self._language, tuple(definitions), lines, encode(uses), encode(interface)), grams

    def _define(self, matches: list[Match]) -> None:
        found: dict[tuple[int, int], tuple[Node, str, Match]] = {}
        for match in matches:
            for capture, nodes in match.items():
                if capture == "scope" or (capture.startswith("definition.") and "name" in match):
                    kind, place = capture[11:], (nodes[0].start_byte, -nodes[0].end_byte)
                    # Where several patterns match a node, the first to name it wins, unless another finds a test.
                    if place not in found or kind == "test" or (kind and not found[place][1]):
                        found[place] = nodes[0], kind if kind in _KINDS or not kind else "object", match
        for place in sorted(found):
            self._enter(*found[place])
        self._scopes.close(len(self._source))

    def _enter(self, node: Node, kind: str, match: Match) -> None:
        declared = self._semantics.declaration(node)
        scope = self._scopes.enter(node, kind := "" if declared.role == "stub" else kind)
        around = scope.parent or scope
        parent, home = around.key, around
        if "owner" in match:  # Members that are written outside their type.
            owner = self._read.last_name(match["owner"][0])
            known = around.prefix + owner in self._symbols
            own_type: Chain = ("d" + around.prefix + owner,) if known else ("n" + owner,)
            home = Scope(node, "", around, parent, f"{around.prefix}{owner}::", own_type)
            scope.owner, scope.prefix = home, home.prefix
            self._scopes.all.append(home)
            if not kind:
                scope.type = home.type
        if len(scope.prefix) > _LONGEST_KEY:
            scope.kind, self._whole = "", False
        if not scope.kind:
            return
        named = match["name"][0]
        name = self._label(named) if named.named_child_count or "string" in named.type else text(named)
        name = name or "(unnamed)"
        self._names.add(named.start_byte)
        if kind in ("function", "method") and home.type:
            takes_class_name = self._semantics.constructors_take_class_name and name == home.prefix.split("::")[-2]
            kind = "constructor" if takes_class_name or name in self._dialect.names["constructor"] else "method"
        key = scope.prefix + name
        ordinal, self._ordinals[key] = self._ordinals[key], self._ordinals[key] + 1
        scope.kind, scope.key, scope.prefix = kind, f"{key}\0{ordinal}" if ordinal else key, key + "::"
        if kind in CLASSES:
            scope.type, scope.owner = ("d" + scope.key,), scope
        body = match["body"][0] if "body" in match else node.child_by_field_name("body")
        self._defined.append((scope, name, home.prefix[:-2] if home.type and not home.kind else parent, body))
        if kind == "field":
            home.bind(name, self._binding(match, node.end_byte))
            return
        getter = declared.role == "getter" or "getter" in match
        parameters = match["parameters"][0] if "parameters" in match else node.child_by_field_name("parameters")
        arity = parameters.named_child_count if parameters else -1
        self._symbols[scope.key] = "property" if getter and kind == "method" else kind, arity
        if kind != "test" and declared.role != "accessor":
            home.bind("+" if kind == "constructor" else name, fixed(0, "d" + scope.key))
            if kind == "constructor" and self._semantics.constructors_are_methods:
                home.bind(name, fixed(0, "d" + scope.key))
        is_bound = declared.first_parameter != "plain" and bool(home.type)
        if parameters and self._semantics.follows_arguments:
            self._signatures[scope.key + "::)"] = positional_names(parameters)[is_bound:]
            if is_bound and declared.first_parameter == "instance":
                self._signatures[scope.key + "::."] = []
        if is_bound and home.type and parameters and arity:
            own_type = home.type if declared.first_parameter == "class" else (*home.type, "*")
            first = text(parameters.named_children[0]).partition(":")[0]
            scope.bind(first, Binding(node.start_byte, lambda _: own_type, declared=True))

    def _binding(self, match: Match, at: int, further: Chain = ()) -> Binding:
        if "type" in match and text(match["type"][0]) not in self._dialect.names["inferred"]:
            return Binding(at, lambda depth: self._read.instance(match["type"][0], depth), declared=True)
        if not (capture := next((each for each in _SOURCES if each in match), None)):
            return fixed(at, "?")
        node, steps = match[capture][0], _SOURCES[capture] + further
        is_certain = capture == "value" and self._is_unconditional(node)
        return Binding(max(at, node.end_byte), lambda depth: self._read.value(node, depth) + steps, False, is_certain)

    def _is_unconditional(self, node: Node) -> bool:
        line = self._lines[node.start_point[0]]
        return self._semantics.is_indented and not line[:1].isspace() and b":" not in line[: node.start_point[1]]

    def _bind_parameter(self, match: Match) -> None:
        node = match["parameter"][0]
        if (scope := self._scopes.at(node.start_byte)).kind in CALLABLE:
            key = f"{scope.key}{PARAMETER}{text(node)}"
            scope.bind(text(node), fixed(node.end_byte + 1, "p" + key))
            if "otherwise" in match:
                self._defaults[key] = match["otherwise"][0]

    def _bind(self, match: Match) -> None:
        for node in match.get("bind", ()):
            if node.start_byte not in self._names:
                scope = self._scopes.at(node.start_byte)
                # A comprehension's variable is used before it is written.
                binding = self._binding(match, node.end_byte)
                binding.at = scope.node.start_byte if "early" in match else binding.at
                scope.bind(text(node), binding)
        if "parameter" in match:
            self._bind_parameter(match)
        for node, steps in unpacked(self._dialect, match["unpacked"][0]) if "unpacked" in match else ():
            binding = self._binding(match, node.end_byte + 1, steps)
            self._scopes.at(node.start_byte).bind(text(node), binding)
        if "yielded" in match:
            given = match["yielded"][0]
            self._scopes.at(given.start_byte).bind(
                "(", Binding(0, lambda depth: (*self._read.value(given, depth), "]"))
            )
        if "member" in match and (owner := self._scopes.at((node := match["member"][0]).start_byte).owner):
            owner.bind(text(node), self._binding(match, node.end_byte))
        elif "returns" in match or "return" in match:
            node = (match.get("returns") or match["return"])[0]
            read = self._read.instance if "returns" in match else self._read.value
            binding = Binding(0, lambda depth: read(node, depth), "returns" in match)
            self._scopes.at(node.start_byte).bind("(", binding)
        elif "module" in match or "use" in match:
            for name, chain, node in self._imports(match):
                scope = self._scopes.at(node.start_byte)
                if name:
                    (self._scopes.top if name == "*" else scope).bind(name, fixed(0, *chain))
                if chain != ("mself",):
                    self._uses.setdefault(("", "imports", chain, -1), node)
        elif "default" in match:
            node = match["default"][0]
            self._scopes.top.bind("default", fixed(0, "n" + text(node)))

    def _imports(self, match: Match) -> Iterator[tuple[str, Chain, Node]]:
        """(the name that it binds, to what, where)"""
        if "use" in match:
            for each in self._semantics.imports(match["use"][0]) if self._semantics.imports else ():
                module = self._scopes.module(each.module, self._scopes.at(each.node.start_byte))
                yield each.name, (*module, *("." + member for member in each.members)), each.node
            return
        node = match["module"][0]
        # Only an address can hold a secret, and an alias such as `~/a` would be taken for a machine's path.
        spec = "".join((self._redact(text(node)) if "://" in text(node) else text(node)).split()).strip("\"'`")
        chain: Chain = ("m" + ("self::" if "child" in match else "") + spec,)
        name = "*" if "everything" in match else ""
        if "imported" in match:
            chain = (*chain, "." + (name := text(match["imported"][0])))
        elif "as_default" in match:
            chain, name = (*chain, ".default"), text(match["as_default"][0])
        elif "as_last" in match or "child" in match:
            name = re.sub(self._semantics.version_marks, "", spec).rpartition("/")[2]
        elif "as_first" in match:
            yield spec.partition(".")[0], ("m" + spec.partition(".")[0],), node
        yield text(match["alias"][0]) if "alias" in match else name, chain, node

    def _use(self, match: Match) -> None:
        if "callee" in match or ("reference.call" in match and "name" in match):
            node = (match.get("callee") or match["name"])[0]
            if "callee" not in match:  # A tags query does not say what the receiver is.
                dotted = self._source[node.start_byte - 1 : node.start_byte] in (b".", b">", b":")
                chain = ("?", "." + text(node)) if dotted else self._scopes.look_up(text(node), node.start_byte, 0)
            else:
                chain = self._read.member(match["receiver"][0] if "receiver" in match else None, node)
            arity = match["arguments"][0].named_child_count if "arguments" in match else -1
            if chain[-1] != "^" or self._semantics.super_constructs:
                self._note("calls", chain, node, arity)
            call = node.parent if self._semantics.follows_arguments and chain[0][0] in "ndcp" else None
            if call and (given := arguments_of(self._read, self._dialect, call)):
                self._passes.setdefault((chain, given), node)
        elif "decorator" in match:
            chain, name = self._read.value(node := match["decorator"][0]), match["decorated"][0]
            self._note("calls", chain, node)
            self._passes.setdefault((chain, (("0", "d" + self._scopes.at(name.start_byte).key),)), node)
        elif "mention" in match or "raised" in match:
            node = (match.get("mention") or match["raised"])[0]
            if (chain := self._read.value(node))[0][0] in "ndm" and chain[-1][0] in "ndm.":
                self._note("references" if "mention" in match else "raises", chain, node)
        elif "read" in match:
            node = match["read"][0]
            if len(chain := self._read.value(node)) > 2 and chain[0][0] in "ndm" and chain[-2][0] != ".":
                self._note("reads", chain, node)
        elif "inherits" in match or "implements" in match:
            node = match[kind := "inherits" if "inherits" in match else "implements"][0]
            scope = self._scopes.at(node.start_byte)
            chain = self._read.named(node)
            # A base is looked up around its class, not in it.
            chain = ("n" + chain[-1][1:],) if chain[-1][0] == "~" else chain
            if owner := scope.owner:
                owner.bind("^", fixed(0, *chain))
                self._uses.setdefault((owner.key if owner.kind else owner.prefix[:-2], kind, chain, -1), node)
        elif "export" in match or "default" in match:
            node = (match.get("export") or match["default"])[0]
            self._uses.setdefault(("", "exports", ("n" + self._label(node),), -1), node)
        for annotation in match.get("type") or match.get("returns") or ():
            for node in self._read.type_names(annotation):
                self._note("has_type", self._read.named(node), node)

    def _imply(self, match: Match) -> None:
        """A capture `@method.NAME` names a special method of the operand, and `@iterator.NAME` one of its iterator."""
        if is_followed(chain := self._read.value(node := match["implies"][0])):
            methods = [each[6:] for each in match if each.startswith("method.")]
            for method in methods:
                self._note("implies", (*chain, method), node)
            for method in (each[8:] for each in match if each.startswith("iterator.")):
                self._note("implies", (*chain, methods[0], "(", method), node)

    def _note(self, kind: str, chain: Chain, node: Node, arity: int = -1) -> None:
        if len(chain) > 1 or is_followed(chain):
            self._uses.setdefault((self._scopes.at(node.start_byte).key, kind, chain, arity), node)

    def _shared(self) -> dict[str, list[str]]:
        names = dict(self._signatures)
        for key, node in self._defaults.items():
            if is_followed(chain := self._read.value(node)):
                names[key] = ["\t".join(chain)]
        for scope in self._scopes.all:
            for name, bound in scope.names.items():
                if (scope.shared or (name == "(" and scope.kind)) and not name.endswith("]"):
                    chosen = [each for each in bound if each.declared] or bound
                    chains = [each.get() for each in chosen[: None if name == "*" else 32]]
                    # A function that hands back its argument would give each caller those of all the others.
                    kept = (each for each in chains if name != "(" or each[0][0] != "p")
                    known = ["\t".join(each) for each in kept if each not in (NOTHING, UNKNOWN)]
                    key = f"{scope.key}::(" if name == "(" else scope.prefix + name
                    if known or name != "(":
                        names[key] = list(dict.fromkeys(names.get(key, []) + known))
        return names | {f"[{number}": parts for number, parts in self._read.containers.items()}

    def _definitions(
        self, comments: list[Node], prose: list[Node], dedents: list[int]
    ) -> tuple[list[Definition], list[bytes]]:
        size = len(self._source)
        nodes = [(self._semantics.declaration(scope.node).whole, body) for scope, _, _, body in self._defined]
        cuts = [at for pair in nodes for node in pair if node for at in node.byte_range]
        unread, unlike = dict(each.byte_range for each in comments), dict(each.byte_range for each in prose)
        tokens = Tokens(self._source, cuts, unread, unlike, dedents)
        last = max(len(self._lines) - (not self._lines[-1]), 1)
        span = 1, 1, last, self._column(last - 1, len(self._lines[last - 1]))
        found, grams = [Definition("", "file", "", "", span, 1, tokens.digest(0, size))], [tokens.grams(0, size, "")]
        for (scope, name, parent, _), (whole, body) in zip(self._defined, nodes, strict=True):
            span = self._span(scope.node)
            line = self._body_line(body) if body and scope.kind in CALLABLE else span[0]
            found.append(Definition(scope.key, scope.kind, name, parent, span, line, tokens.digest(*whole.byte_range)))
            grams.append(tokens.grams(*(body or whole).byte_range, name))
        for node in comments:
            if marked := _DECISION.search((node.text or b"").decode(errors="replace")):
                label = self._tidy(marked[0].removesuffix("*/"))
                around, span = self._scopes.at(node.start_byte), self._span(node)
                ordinal = self._ordinals[key := around.prefix + label]
                self._ordinals[key] += 1
                key = f"{key}\0{ordinal}" if ordinal else key
                found.append(Definition(key, "decision", label, around.key, span, span[0], 0))
                grams.append(b"")
        return found, grams

    def _body_line(self, body: Node) -> int:
        """That of its first statement."""
        inner = body.named_children if body.type in self._dialect.nodes["block"] else []
        return next((each for each in inner if "comment" not in each.type), body).start_point[0] + 1

    def _span(self, node: Node) -> Span:
        (row, column), (end_row, end_column) = node.start_point, node.end_point
        if self._ascii:
            return row + 1, column + 1, end_row + 1, end_column + 1
        return row + 1, self._column(row, column), end_row + 1, self._column(end_row, end_column)

    def _column(self, row: int, offset: int) -> int:
        """In characters, except far along a minified line."""
        return 1 + (len(self._lines[row][:offset].decode(errors="replace")) if offset < 2000 else offset)

    def _label(self, node: Node) -> str:
        return self._tidy((node.text or b"")[:2000].decode(errors="replace").strip("\"'`"))

    def _excerpt(self, line: int) -> str:
        return self._tidy(self._lines[line - 1][:2000].decode(errors="replace"))

    def _tidy(self, written: str) -> str:
        return self._redact(" ".join(written.replace("\0", " ").split()))[:_EXCERPT]


def _deeper(root: Node, limit: int) -> bool:
    """Only a subtree of that many nodes can be that deep, so few are visited."""
    level = [root]
    for depth in range(limit):
        if not (level := [each for node in level for each in node.children if each.descendant_count >= limit - depth]):
            return False
    return True
