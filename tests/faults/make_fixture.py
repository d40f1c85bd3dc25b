"""Write the next fixture in today's formats: `cd tests && python -m faults.make_fixture`.

Add to the story whatever a new table needs. The earlier fixtures stay as they are.
"""

import contextlib
import os
import shutil
import sys
import tarfile
from pathlib import Path

import zstandard

from covledger._cli.local import serve_locally
from covledger._host import Host
from covledger._plugins.discovery import installed_plugins
from covledger._plugins.registry import Registry
from covledger._settings import load_settings
from covledger.api import Operation
from covledger.testing import Repo, ScratchHost
from covledger_evidence._access import AuditRow
from covledger_evidence._service import scope_of
from covledger_evidence_api import Evidence, Judgement, Manifests, Statement

from .history import APPROVAL
from .stores import FIXTURES, MADE_IN, formats, make_first_version, tables

CART = "def total(prices):\n    if not prices:\n        return 0\n    return sum(prices)\n"
TEST = """import pathlib
import unittest

import cart


class Cart(unittest.TestCase):
    def test_sum(self):
        pathlib.Path("receipt.txt").write_text("3")
        self.assertEqual(cart.total([1, 2]), 3)

    def test_wrong(self):
        self.assertEqual(cart.total([1]), 2)
"""
# Emptied whenever the store's space is returned.
MAY_BE_EMPTY = {"discarded"}


def lcov(hits, test=""):
    return (
        f"TN:{test}\nSF:cart.py\nFN:1,total\nFNDA:{hits},total\nBRDA:2,0,0,0\nBRDA:2,0,1,{hits}\n"
        f"DA:1,1\nDA:2,{hits}\nDA:3,0\nDA:4,{hits}\nend_of_record\n"
    )


def import_reports(host):
    repo = host.repo
    repo.commit({".gitignore": "out/\n", "cart.py": CART, "test_cart.py": TEST})
    host.call("coverage_import", report_path=repo.write("out/a.info", lcov(2**70)), suite="plain")
    repo.write("cart.py", CART + "RATE = 1\n")
    named = repo.write("out/b.info", lcov(1, "first") + lcov(1, "twin").replace("end_of", "DA:5,0\nend_of"))
    return host.call("coverage_import", report_path=named, suite="named")["id"]


def use_every_plugin(host, named, local):
    repo, context = host.repo, host.context()
    host.call("find_duplicate_coverage_tests", snapshot_id=named)
    host.call("coverage_review", measurement={"snapshot_id": named})
    host.call("worktree_register", path=str(repo.path), base_ref="main", name="mine")
    host.call("project_update", compaction_after_days=36500)
    host.call("project_compact", older_than_days=0, all=True)

    repo.commit()
    local("inventory_build", reports=[repo.write("out/next.info", lcov(7))], output="out/inventory.json")
    command = "echo copied; echo warned >&2; touch out/next.info"
    host.call("register_test_command", name="copy", command=command, inventory="out/inventory.json", **APPROVAL)
    host.call("run_test", command_ref="copy", wait=True)
    python = shutil.which("python3")
    host.call("run_tests", runner="unittest", python=python)
    host.call("verify_change", full=True, python=python)

    host.reply("command_reject", as_command=True, command_ref="copy")
    # No mutant is tried while a test fails.
    judged = {"cart.py": Judgement([Statement((4,), "checked")])}
    context.service(Manifests).leave_judgements(context, context.checkout.contents().ids, judged)

    context.service(Evidence).index(host.context())
    local("evidence_annotate", body="Sums the prices.", author="me")
    local("evidence_enable")
    scope_of(context).record(AuditRow("2026-01-01T00:00:00Z", "s", "graph_query", "ok", 1, 2, 3))
    host.reply("snapshot_export", as_command=True, format="snapshot", snapshot_id=named, output=str(MADE_IN / "saved"))
    host.reply("store_backup", as_command=True, file=str(MADE_IN / "backup"))


def check_neutral(rows):
    own = {sys.prefix, sys.base_prefix, str(Path(__file__).parents[2])} - {"/usr", "/usr/local"}
    for value in (value for table in rows.values() for row in table for value in row):
        if isinstance(value, bytes) and value.startswith(zstandard.FRAME_HEADER):
            value = zstandard.decompress(value)
        assert not any(path in repr(value) for path in own), value


def pack(member):
    derived = member.name.endswith((".lock", ".sample", ".key", "/cache", "/index.duckdb", "commands.json"))
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return None if derived else member


def main():
    number = len(list(FIXTURES.glob("*.tar.xz"))) + 1
    os.environ.clear()
    os.environ.update(PATH="/usr/bin:/bin", HOME=str(MADE_IN), COVLEDGER_HOME=str(MADE_IN / "home"))
    settings, plugins = load_settings(), installed_plugins()
    registry, repo = Registry(plugins, settings), Repo(MADE_IN / "shop")
    os.chdir(repo.path)

    with contextlib.closing(ScratchHost(Host(settings, registry), repo)) as host:

        def local(name, **arguments):
            serve_locally(registry.declared(Operation)[name], arguments, settings, plugins, str(repo.path))

        named = import_reports(host)
        if number > 1:
            use_every_plugin(host, named, local)
        store = host.context().project.database.path
    held = formats(registry)
    if number == 1:
        make_first_version(store)
        held = {line for line in held if line.startswith(("common 1 ", "project 1 "))}
    check_neutral(rows := tables(store))
    assert not (empty := {name for name in rows if not rows[name]} - MAY_BE_EMPTY), f"no rows in {empty}"
    with tarfile.open(FIXTURES / f"{number}.tar.xz", "w:xz") as archive:
        archive.add(MADE_IN, ".", filter=pack)
    (FIXTURES / f"{number}.txt").write_text("".join(f"{line}\n" for line in sorted(held)))


if __name__ == "__main__":
    MADE_IN.mkdir()
    try:
        main()
    finally:
        shutil.rmtree(MADE_IN)
