"""Reports, diffs, git's output, check results, inventories and a repository's options."""

import contextlib
import io
import json
import zipfile
from types import SimpleNamespace

import zstandard

from covledger.api import Revision, decode

from .table import CHECKS, CORPUS, TESTS, files, target, text


def _reports(format):
    def samples(bench):
        tops = [CORPUS, *TESTS.parent.glob("plugins/*/tests/corpus")]
        reports = [file.read_bytes() for top in tops for file in sorted(top.glob("*/*.*")) if file.is_file()]
        return sorted((data for data in reports if bench.formats[format].detect(data[:65536])), key=len, reverse=True)

    return samples


def _import(bench, data):
    bench.host.call("coverage_import", report_path=bench.repo.write("out/report", data))


FORMATS = {
    "lcov": [b"SF:" + b"a" * 100_000 + b"end_of_record\n"],
    "cobertura": [],
    "jacoco": [b"<report " + b"<report" * 9000],
    "go": [b"mode:" + b" " * 8000],
    "coveragepy": [],
    "istanbul": [],
    "llvm": [],
    "clover": [],
    "simplecov": [],
}
for _name, _hard in FORMATS.items():
    target(_name, _reports(_name), *_hard, weight=0.5)(_import)


@target(
    "compressed report",
    lambda bench: [bench.gzipped, zstandard.compress(bench.lcov), decode(bench.lcov).encode("utf-16")],
)
def _compressed(bench, data):
    from covledger._coverage.opening import checked_size, open_report

    path = bench.scratch(data)
    checked_size(path, "report", 1 << 20)
    with open_report(path) as (stream, _):
        stream.read()


@target("go.mod", files(CORPUS, "go/repo/go.mod"), b"\n" * 100_000, weight=0.2)
def _go_module(bench, data):
    with bench.holding("go.mod", data):
        bench.host.read(str(CORPUS / "go/set.out"))


def _saved(bench):
    return [zstandard.ZstdDecompressor().stream_reader(bench.saved()).read()]


target("saved snapshot", _saved, weight=0.5)(_import)


@target("diff file", lambda bench: [bench.patch], b"Binary files " + b"a and " * 30_000, weight=0.3)
def _patch(bench, data):
    bench.local("testgap_check", diff_file=str(bench.scratch(data)), no_coverage=True, ignore_whitespace=True)


@target("report of a gate", files(CORPUS, "coveragepy/coverage.[lx]*"), weight=0.2)
def _gate(bench, data):
    # Past 64 KiB the parsers skip the files that did not change, by paths of their own.
    bench.local("testgap_gate", coverage=[str(bench.scratch(data + b"\n" * 70_000))], fail_under=1)


@target(
    "git status and diff", [b'src/a "b"\n@@ -1 +1 @@\nindex 1..2\n', "é x.py\nBinary files \n".encode()], weight=0.1
)
def _working_tree(bench, data):
    """Only git writes what these parsers read, so the input is a file's name and content."""
    name = text(data.partition(b"\n")[0][:200].replace(b"\0", b"").replace(b"/", b"_")) + ".py"
    with bench.holding(name, data):
        checkout = bench.host.context().checkout.again()
        assert checkout.diff(Revision(checkout.status().head), checkout.working_revision())


_COMMIT = (
    b"author A <a@example.invalid> 1700000000 +0100\ncommitter B <b@example.invalid> 1700000000 +0000\n"
    b"encoding latin-1\n\nFix #12\n\nThis reverts commit 0123456789.\nCo-authored-by: C <c@example.invalid>\n"
)


@target("git log", [_COMMIT], weight=0.3)
def _commit(bench, data):
    from covledger_evidence._redaction import redact
    from covledger_history import _git

    checkout = bench.host.context().checkout
    commit = b"tree %b\n%b" % (bench.repo.git("rev-parse", "HEAD:src/format").encode(), data)
    sha = checkout.output("hash-object", "-w", "-t", "commit", "--literally", "--stdin", stdin=commit).decode().strip()
    job = SimpleNamespace(git=checkout.output, redact=redact, plan=SimpleNamespace(head="HEAD"))
    assert [each.sha for each in _git.read_headers(job, [sha], "salt")] == [sha]
    _git.read_sizes(job, [sha])


_MANIFEST = b'{"schemaVersion": 1, "scenarios": {"junit:pytest": ["a"]}, "scenarioSpecVersions": {"junit:pytest": "1"}}'


def _checks(bench, results, manifest):
    bench.local("checks_record", results=[str(results)], manifest=str(manifest))
    bench.local("checks_report", results=[str(results)], manifest=str(manifest))


@target("junit", files(CHECKS, "junit-*/junit.xml"), weight=0.5)
def _junit(bench, data):
    _checks(bench, results := bench.scratch(data, "junit.xml"), results.with_name("manifest"))


@target("conformance results", files(CHECKS, "conformance/*/checks.json"), weight=0.5)
def _conformance(bench, data):
    _checks(bench, results := bench.scratch(data, "server-ping/checks.json"), results.with_name("manifest"))


@target("check manifest", [_MANIFEST])
def _manifest(bench, data):
    _checks(bench, CHECKS / "junit-pytest/junit.xml", bench.scratch(data))


def _inventory(bench):
    bench.local("inventory_build", reports=[bench.repo.write("out/lcov.info", bench.lcov)], output="out/inventory")
    return [(bench.repo.path / "out/inventory").read_bytes()]


@target("inventory and descriptors", _inventory)
def _descriptors(bench, data):
    from covledger_composite._inventory import read_descriptors

    read_descriptors(bench.scratch(data), "inventory", 1 << 20)


_REGION = {"path": "src/shop/cart.py", "source_hash": "0" * 64, "start_line": 1, "end_line": 2, "hits": 1}
_REGIONS = {
    "format": "coverage-mcp-regions-v1",
    "source_revision": "a",
    "regions": [_REGION, _REGION | {"end_line": 3}],
}
FORMATS["coverage-mcp-regions-v1"] = []
target("regions", [json.dumps(_REGIONS).encode()], weight=0.5)(_import)


def _backup(bench):
    bench.host.reply("store_backup", as_command=True, file=str(bench.folder / "backup"))
    with zipfile.ZipFile(bench.folder / "backup") as real:
        return [real.read("manifest.json")]


def _zipped(manifest):
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as writing:
        writing.writestr(zipfile.ZipInfo("manifest.json"), manifest)
        writing.writestr("projects/a/runs/b/stdout.log", "ok\n" * 50)
    return archive.getvalue()


@target("backup", lambda bench: [_zipped(*bench.once(_backup))])
def _archive(bench, data):
    from covledger_upkeep._archive import reading

    # As for `restore`, a failure of the file system is the caller's to report.
    with contextlib.suppress(OSError), reading(file := bench.scratch(data)) as reader:
        reader.unpack("projects/a/", file.parent, lambda _: None)


target("backup's manifest", lambda bench: bench.once(_backup))(lambda bench, data: _archive(bench, _zipped(data)))

_OPTIONS = b"""exclude = ["gen/", "**/[a-c]*.pb.go", "!x"]
default_branch = "main"
path_map = { "/app" = "src", "." = "src" }
thresholds = { review = 35, block = 65 }
"""


@target("options", [_OPTIONS], weight=0.2)
def _options(bench, data):
    with bench.holding(".covledger.toml", data):
        bench.host.read(bench.repo.write("out/lcov.info", bench.lcov)), bench.local("testgap_check", no_coverage=True)
