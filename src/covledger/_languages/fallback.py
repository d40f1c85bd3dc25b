"""What is assumed of a file whose language no plugin knows, and the conventions that all languages share."""

_SUFFIXES = """
    ada adb asm astro bash c c++ cc cjs clj cljc cljs coffee cpp cr cs cts cu cxx d dart elm erl ex exs f f90 f95 fs
    go groovy gvy h h++ hh hpp hrl hs hxx inl ipp java jl js jsx kt lua m mjs ml mm mts nim pas php pl pm ps1 py pyw
    pyx r rb rs scala sh sol svelte swift tpp ts tsx v vala vb vue wgsl zig
"""
CODE_SUFFIXES = frozenset(f".{each}" for each in _SUFFIXES.split())
"""With those of the standard languages, so that switching one off never lets its code pass for data."""

TEST_FILES = r"(?:^|/)(?:test_[^/]*|tests?|[^/]*[._](?:test|tests|unittest|spec))\.\w+$"
TEST_FOLDERS = r"(?:^|/)(?:[Tt]ests?|[\w.]+[a-z.]Tests?|(?:unit|integration|e2e)[_-]tests?|test_?data)/"
TOOLS = (
    # Among sources, a hidden folder may be a route's.
    r"^(?!(?:app|lib|server)/|(?:.*/)?src/)(?:.*/)?\.[^/]"
    r"|^ci/|^(?:scripts|tools|hack)/.*\.(?:sh|bash|ps1)$"
    r"|^(?:(?:packages|apps|crates|libs)/[^/]+/)?"
    r"(?:(?:docs?|_?examples?|samples?|bench(?:es|marks?)?|perf|performance|playgrounds?)/|benchmarks?\.\w+$)"
)
PROSE = (
    r"(?i:\.(?:md|markdown|mdx|rst|txt|adoc|asciidoc|org|rdoc|textile|pod)$"
    r"|(?:^|/)(?:readme|licen[cs]e|copying|notice|authors|contributors|changelog)$)"
    # Such as LICENSE-MIT. In lower case it may be data, such as authors.csv.
    r"|(?:^|/)(?:LICEN[CS]E|COPYING|AUTHORS|NOTICE)[^/]*$"
)
TEMPLATES = (
    r"\.(?:sql|j2|jinja2?|njk|hbs|handlebars|mustache|ejs|erb|pug|liquid|twig|mako|tmpl|gotmpl|gohtml|ftl)$"
    r"|(?:^|/)(?:templates|views|jinja2)/.*\.(?:html?|txt)$"
)
LOCK_FILES = r"(?:^|/)[^/]*[.-]lock(?:\.json|\.yaml|b)?$"
CACHES = r"(?:^|/)\.\w+_cache/"
BUILT = r"(?:^|/)(?:dist|build|out|target|coverage|htmlcov)/"
"""Where builds and reports go."""
PRAGMA = r"covledger: ?ignore\b|(?:LCOV|GCOVR|GRCOV)_EXCL_\w+"
