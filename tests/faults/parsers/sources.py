"""The analysers of source text."""

from types import SimpleNamespace

from covledger.api import decode
from covledger_evidence_api import BusinessRules

from .table import CORPUS, files, target


def _sources(*suffixes):
    return files(CORPUS, *(f"*/repo/**/*.{suffix}" for suffix in suffixes))


def _analyse(suffix):
    def analyse(bench, data):
        """As an indexing worker does, but an analyser's failure is not passed over."""

        from covledger_evidence._redaction import redact
        from covledger_graph._conventions import Conventions
        from covledger_graph._extraction.parsers import Parsers, Task

        context = bench.host.context()
        rules, failures = context.service(BusinessRules).analyser(context, redact), []

        def run(*arguments):
            try:
                return rules.run(*arguments)
            except Exception as error:
                failures.append(error)

        parsers = Parsers(Conventions(context), redact, [SimpleNamespace(name="r", run=run)])
        # tree-sitter can take minutes over longer nonsense. A worker is killed for that; this process cannot be.
        parsers.one(Task(f"a.{suffix}", "", data[:4000], ("r",)))
        for failure in failures:
            raise failure
        for name, text in ((f"a.{suffix}", data[:4000]), ("a.cs", data)):
            found = context.languages.read(name, text).statements
            for each in found.all if found else ():
                each.code()

    return analyse


_HARD = {
    "c": [b"int fits(char *a)\n{\n}\n\n    if (strlen(text) > 7)"],
    "cpp": [b"in" + b" " * 9000 + b"`", b"in" + b"\n" * 9000 + b"`"],
    "java": [b"void l" + b"[null]" * 16_000],
}
for _suffix in ("py", "js", "ts", "go", "rs", "java", "c", "cpp"):
    target(f"{_suffix} source", _sources(_suffix), *_HARD.get(_suffix, ()), weight=0.5)(_analyse(_suffix))


@target("python edits", _sources("py"))
def _python_edits(bench, data):
    from covledger_python.reader import PythonReader
    from covledger_python.selection import edits, outline

    old = (CORPUS / "coveragepy/repo/src/shop/cart.py").read_bytes()
    PythonReader().read(bench.host.registry.languages.read("a.py", data[:4000]))
    outline.outline("a.py", data[:4000]), edits.compare("a.py", old, data[:4000], holds_tests=True)


_SPEC = rb"""import { a } from './a';
const b = require('./b');
class C {
  async go(a): B {
  }
}
describe.each([[1], [2]])('%s ${x}', () => {
  it.skip(`a ${b}`, { todo: true }, () => /[/]\//.test('a')); /* c */
});
"""


@target("javascript tests", [_SPEC], b"/* " * 30_000, b'"\\' * 50_000, b" a" + b"():" * 30_000, b"=/" + b"[/]" * 30_000)
def _javascript_tests(bench, data):
    from covledger_javascript.reader import ScriptReader

    ScriptReader().read(bench.host.registry.languages.read("a.ts", data[:4000]))


@target("redaction", [b'password = "hunter22222" a@example.invalid /home/a/b.py C:\\a\\b eyJ0123456789.eyJ .env'])
def _redaction(bench, data):
    from covledger_evidence._redaction import redact

    redact(decode(data)), redact(decode(data), code=False)
