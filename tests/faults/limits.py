"""Input past each stated limit, tried under a memory cap: `python -m faults.limits FOLDER` prints the outcomes."""

import contextlib
import gzip
import json
import os
import resource
import sys
from pathlib import Path

import zstandard

from covledger.api import CovledgerError

from .bench import Bench
from .scale import FULL

CAP, REPORT_LIMIT, LAST_LINE, DEEP = 512 << 20, 1 << 30, 10_000_000, 1_000_000 if FULL else 100_000
SLOW = ("decompression: gzip", "decompression: gate", "decompression: saved snapshot", "span: Go", "span: Istanbul")
CART = "src/shop/cart.py"
ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


def sparse(file, size):
    os.truncate(file, size)
    return file


def zstd_bomb(start):
    """One frame: `start`, then blocks that each repeat a line feed 128 Ki times."""
    repeat = (128 << 10) << 3 | 2
    blocks = (repeat.to_bytes(3, "little") + b"\n") * (REPORT_LIMIT >> 14) + (repeat | 1).to_bytes(3, "little") + b"\n"
    return b"\x28\xb5\x2f\xfd\x00\x50" + (len(start) << 3).to_bytes(3, "little") + start + blocks


def cases(bench):
    """Name, the outcome that the docs promise, and the call."""

    def file(data, name="input"):
        return bench.scratch(data if isinstance(data, bytes) else data.encode(), name)

    def imported(path):
        stored = bench.host.call("coverage_import", report_path=str(path.relative_to(bench.repo.path)))
        reviewed = bench.host.call("coverage_review")["claim_status"]
        return f"stored {stored['freshness']}, {reviewed}: {stored['warnings']}"

    def report(data):
        return lambda: imported(file(data))

    def results(path):
        bench.local("checks_record", results=[str(path)], manifest=str(path.with_name("manifest")))

    def inventory(path):
        approval = {"human_approved": True, "approved_by": "me", "approval_note": "yes"}
        bench.host.call("register_test_command", name="a", command="true", inventory=str(path), **approval)

    def options(data):
        with bench.holding(".covledger.toml", data):
            imported(file(bench.lcov))

    def huge_source():
        with bench.holding("huge.py", b"x = 1\n"):
            sparse(bench.repo.path / "huge.py", 2 * CAP)
            return imported(file("SF:huge.py\nDA:1,1\nend_of_record\n"))

    saved = zstandard.ZstdDecompressor().stream_reader(bench.saved()).read()
    header, nested, over = saved.partition(b"\n")[0] + b"\n", "[" * DEEP, REPORT_LIMIT + 1
    junit, too_large, broken = "<testsuites>", "report-too-large", "report-malformed"

    yield "size: report", too_large, lambda: imported(sparse(file(bench.lcov), over))
    yield "size: saved snapshot", too_large, lambda: imported(sparse(file(header), over))
    yield "size: JUnit", "larger than", lambda: results(sparse(file(junit, "junit.xml"), over))
    yield "size: check results", "larger than", lambda: results(sparse(file("[", "a/checks.json"), (64 << 20) + 1))
    yield "size: inventory", "over the limit", lambda: inventory(sparse(file("{"), over))
    yield "size: source", "stale", huge_source
    yield "size: argument", "invalid-argument", lambda: bench.host.call("snapshot_list", suite="a" * DEEP)

    yield "decompression: zstd", too_large, report(zstd_bomb(bench.lcov))
    yield "decompression: saved snapshot", too_large, report(zstd_bomb(header))
    yield (
        "decompression: gate",
        too_large,
        lambda: bench.local("testgap_gate", coverage=[str(file(zstd_bomb(bench.lcov)))]),
    )
    yield "decompression: gzip", too_large, report(gzip.compress(bytes(1 << 20)) * 8192)
    for root in ("coverage line-rate='1'", "report name='a'"):
        doctype = f'<?xml version="1.0"?><!DOCTYPE testsuite [<!ENTITY e0 "a">{ENTITIES}]>'
        yield f"entities: {root}", "entity", report(f"{doctype}<{root}><packages/><package name='&e12;'/>")
    yield "entities: JUnit", "declar", lambda: results(file(f"{doctype}<testsuite name='&e12;'/>", "junit.xml"))

    yield "nesting: coverage.py", broken, report('{"meta": {"show_contexts": true}, "files": {"a": ' + nested)
    yield "nesting: Istanbul", broken, report('{"a": {"path": "a", "statementMap": {"0": ' + nested)
    yield "nesting: LLVM", broken, report('{"type": "llvm.coverage.json.export", "data": [{"files": ' + nested)
    yield "nesting: Cobertura", broken, report("<coverage line-rate='1'><packages>" + "<package>" * (DEEP // 10))
    yield "nesting: JaCoCo", broken, report("<report name='a'>" + "<group name='a'>" * (DEEP // 10))
    yield "nesting: saved snapshot", broken, report(header + b'{"a": ' + nested.encode())
    yield "nesting: JUnit", "deep", lambda: results(file(junit + "<testsuite name='a'>" * DEEP, "junit.xml"))
    yield "nesting: check results", "deep", lambda: results(file(nested, "a/checks.json"))
    yield "nesting: inventory", "inventory-malformed", lambda: inventory(file('{"entries": ' + nested))
    yield "nesting: options", "invalid-options", lambda: options(f"exclude = {nested}".encode())

    for line in (LAST_LINE + 1, 10**30):
        yield f"line {line}: LCOV", "left out", report(f"SF:{CART}\nDA:1,1\nDA:{line},1\nend_of_record\n")
    region = {"path": CART, "source_hash": "0" * 64, "start_line": 1, "end_line": LAST_LINE + 1, "hits": 1}
    regions = {"format": "coverage-mcp-regions-v1", "source_revision": "a", "regions": [region]}
    yield "line: regions", broken, report(json.dumps(regions))
    yield "line: saved snapshot", broken, report(saved.replace(b'"lines":[', b'"lines":[%d,' % (LAST_LINE + 1), 1))
    # Each of these would be millions of lines.
    segments = [[n * 99_999 + 1, 1, n, True, True, False] for n in range(100)]
    llvm = {"type": "llvm.coverage.json.export", "version": "2.0.1"}
    llvm["data"] = [{"files": [{"filename": f"{n}.c", "segments": segments} for n in range(50)]}]
    yield "span: LLVM", broken, report(json.dumps(llvm))
    blocks = "".join(f"a/{n}.go:1.1,{LAST_LINE - 1}.1 1 1\n" for n in range(5000))
    yield "span: Go", broken, report(f"mode: set\n{blocks}")
    span = {"start": {"line": 1, "column": 0}, "end": {"line": LAST_LINE - 1, "column": 1}}
    spanning = {"path": CART, "statementMap": dict.fromkeys(map(str, range(50)), span), "fnMap": {}, "branchMap": {}}
    spanning |= {"s": dict.fromkeys(map(str, range(50)), 1), "f": {}, "b": {}}
    yield "span: Istanbul", "stored", report(json.dumps({CART: spanning}))


def cpu_seconds():
    return sum(os.times()[:4])


def main():
    bench = Bench(Path(sys.argv[1]))
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    with contextlib.closing(bench.host):
        for name, promised, call in (*cases(bench), ("the cap itself", "MemoryError", lambda: bytearray(CAP))):
            if name in SLOW and not FULL:
                continue
            started = cpu_seconds()
            try:
                outcome = call()
            except (CovledgerError, MemoryError) as error:
                outcome = str(error) or type(error).__name__
            print(json.dumps([name, promised, str(outcome)[:500], cpu_seconds() - started]), flush=True)


if __name__ == "__main__":
    main()
