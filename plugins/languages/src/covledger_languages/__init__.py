"""The `languages` plugin: the test files and projects of languages that have no plugin of their own."""

from collections.abc import Iterator

from covledger.api import Language, Naming, hookimpl

_IN_CAMEL_CASE = r"\wTests?\.\w+$"


@hookimpl
def covledger_languages() -> Iterator[Language]:
    specs = r"(?:^|/)(?:test_[^/]*|[^/]*_(?:test|spec))\.\w+$"
    ruby = r"(?:^|/)(?:Rakefile|\.rspec|[^/]*\.gemspec|Gemfile)$"
    yield Language(
        "ruby",
        (".rb",),
        naming=Naming("rb", specs, r"(?:^|/)specs?/.*\.(?:rb|lua|cr)$", projects=ruby),
        pragma=r"#\s*:nocov:",
    )
    yield Language("jvm", (".kt", ".scala", ".groovy"), naming=Naming("java", _IN_CAMEL_CASE))
    yield Language("dotnet", (".cs", ".fs"), naming=Naming("cs", _IN_CAMEL_CASE, projects=r"\.[cf]sproj$"))
    yield Language(
        "php",
        (".php",),
        naming=Naming("php", _IN_CAMEL_CASE, projects=r"(?:^|/)composer\.json$"),
        pragma=r"@codeCoverageIgnore(?:Start|End)?",
    )
    swift = r"(?:^|/)Package\.swift$"
    yield Language("swift", (".swift",), naming=Naming("swift", _IN_CAMEL_CASE, dependencies=swift, projects=swift))
    yield Language("elixir", (".ex", ".exs"), naming=Naming("ex", projects=r"(?:^|/)mix\.exs$"))
    yield Language(
        "dart",
        (".dart",),
        naming=Naming("dart", projects=r"(?:^|/)pubspec\.yaml$"),
        pragma=r"coverage:ignore-(?:line|start|end|file)",
    )
