import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pytest
from attrs import evolve

from covledger.api import CovledgerError

DOCS = (Path(__file__).parents[3] / "docs" / "reference" / "export.md").read_text()
TABLES = ("snapshots", "files", "lines", "runs", "test_outcomes")


@pytest.fixture
def host(make_host, repo):
    repo.commit({"a.py": "x = 1\n" * 5, ".gitignore": "*.info\n"})
    return make_host(repo)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "it's a pool"


def measure(host, **arguments):
    return host.call("coverage_import", report_path=host.repo.lcov({"a.py": {1: 1, 2: 0}}), **arguments)


def rows(folder, table, select="count(*)"):
    with duckdb.connect() as connection:
        asked = f"SELECT {select} FROM read_parquet(?) ORDER BY ALL"
        return connection.execute(asked, [f"{folder}/{table}/*/*/*.parquet"]).fetchall()


def schema(folder, table):
    with duckdb.connect() as connection:
        found = connection.execute("DESCRIBE FROM read_parquet(?)", [f"{folder}/{table}/*/*/*.parquet"]).fetchall()
    return {name: kind for name, kind, *_ in found}


def stamps(folder):
    return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in folder.rglob("*") if file.is_file()}


def test_odd_counts_fit_plain_types_and_an_empty_export_has_the_same_schema(host, export, out, tmp_path):
    export(host, "parquet", empty := tmp_path / "empty")
    report = f"SF:a.py\nDA:1,{10**30}\nDA:2,0\nDA:3,-4\nBRDA:1,0,0,1\nBRDA:1,0,1,0\nBRDA:4,0,0,1\nend_of_record\n"
    host.call("coverage_import", report_path=host.repo.write("odd.info", report))

    export(host, "parquet", out)

    assert rows(out, "lines", "line, hits, covered, total_branches, covered_branches") == [
        (1, 2**63 - 1, True, 2, 1),
        (2, 0, False, None, None),
        (3, None, None, None, None),
        (4, None, None, 1, 1),
    ]
    assert rows(out, "files", "path, total_lines, total_branches, total_regions") == [("a.py", 2, 3, None)]
    assert rows(out, "snapshots", "created_at") == [(host.context().project.snapshots.all()[0].created_at,)]
    for table in TABLES:
        assert rows(empty, table) == [(0,)]
        assert (columns := schema(out, table)) == schema(empty, table)
        assert {*columns.values()} <= {
            "VARCHAR",
            "BIGINT",
            "INTEGER",
            "DOUBLE",
            "BOOLEAN",
            "DATE",
            "TIMESTAMP WITH TIME ZONE",
        }
        assert [name for name in columns if f"`{name}`" not in DOCS] == []


def test_exports_only_append_also_at_once(host, export, out):
    measure(host)
    export(host, "parquet", out)
    before = stamps(out)
    assert export(host, "parquet", out).new_snapshots == 0
    assert stamps(out) == before
    measure(host), measure(host)

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: export(host, "parquet", out), range(3)))

    assert before.items() < stamps(out).items()
    assert [rows(out, table) for table in TABLES[:3]] == [[(3,)], [(3,)], [(6,)]]


@pytest.mark.parametrize("shown", [0, 1, 2])
def test_the_next_export_completes_an_interrupted_one(host, export, out, monkeypatch, shown):
    measure(host)
    link, links = os.link, iter(range(shown))

    def dying(source, target):
        if next(links, None) is None:
            raise KeyboardInterrupt
        link(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(os, "link", dying)
        export(host, "parquet", out)

    assert not (out / "snapshots").exists() or not stamps(out / "snapshots")
    assert export(host, "parquet", out).new_snapshots == 1
    assert [rows(out, table) for table in TABLES[:3]] == [[(1,)], [(1,)], [(2,)]]


def test_clones_pool_under_one_name_without_duplicates_or_secrets(host, make_host, clone, export, out, tmp_path):
    host.repo.git("remote", "add", "origin", "https://bot:s3/cr@et@example.invalid/team/app.git?token=s3")
    measure(host)
    name = export(host, "parquet", out).project
    export(host, "snapshot", tmp_path / "saved")
    other = make_host(clone(host.repo))
    other.call("coverage_import", report_path=other.repo.write("saved.info", (tmp_path / "saved").read_bytes()))
    measure(other)
    export(other, "parquet", tmp_path / "theirs")

    assert rows(out, "snapshots", "repository") == [("example.invalid/team/app",)]
    shutil.copytree(tmp_path / "theirs", out, dirs_exist_ok=True)

    assert rows(out, "snapshots", "project") == [(name,), (name,)]
    assert rows(out, "lines") == [(4,)]
    assert str(tmp_path) not in str([rows(out, table, "*") for table in TABLES])
    shallow = make_host(clone(host.repo, "--depth=1"))
    with pytest.raises(CovledgerError, match="project-unnamed"):
        export(shallow, "parquet", out)
    with pytest.raises(CovledgerError, match="cannot name a project"):
        export(shallow, "parquet", out, project="../up")
    assert export(shallow, "parquet", out, project=name).project == name


def test_runs_and_outcomes_answer_the_documented_queries(host, export, out, monkeypatch):
    tests = "import pytest\n@pytest.mark.parametrize('p', [__file__])\ndef test_bad(p): assert 0\ndef test_ok(): pass\n"
    host.repo.commit({"test_a.py": tests, "pytest.ini": "[pytest]\n"})
    measure(host)
    basics = {**host.environment.basics, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    host.environment = evolve(host.environment, basics=basics)
    host.call("run_tests")

    assert export(host, "parquet", out).new_runs == 1
    assert export(host, "parquet", out).new_runs == 0

    assert rows(out, "runs", "kind, status, ended_at > started_at") == [("testrun", "failed", True)]
    assert str(host.repo.path) not in str([rows(out, table, "*") for table in TABLES])
    monkeypatch.chdir(out)
    with duckdb.connect() as connection:
        for table in TABLES:
            connection.execute(re.search(r"\| DuckDB \| `(.*)`", DOCS)[1].replace("lines", table))
        trend, missed, failing = (connection.execute(q).fetchall() for q in re.findall(r"(?s)```sql\n(.*?)```", DOCS))
    assert [row[-1] for row in trend] == [50]
    assert [row[2:] for row in missed] == [("a.py", [2])]
    assert [row[1:] for row in failing] == [("test_a.py::test_bad[test_a.py]", 1, 1)]


def test_only_the_command_writes_files(cli, repo, out):
    repo.commit({"a.py": "x = 1\n"})
    cli.run("import", repo.lcov({"a.py": {1: 1}}))

    for format in ("parquet", "snapshot", "lcov"):
        assert cli.http("GET", f"/api/export?format={format}&output={repo.path}/made").status == 400
    called = cli.run("call", "snapshot_export", f'{{"format": "parquet", "output": "{repo.path}/made"}}')

    assert "Only a person" in called.stderr
    assert not (repo.path / "made").exists()
    assert "Added 1 snapshot and 0 runs" in cli.run("export", "--format", "parquet", "-o", f"../{out.name}").stdout
    assert rows(out, "lines") == [(1,)]


def test_a_wrong_output_is_refused(host, export, tmp_path):
    measure(host)
    for format, output, cause in (
        ("parquet", "", "is written to a folder"),
        ("parquet", host.repo.path / "a.py", "is not a folder"),
        ("parquet", host.repo.path / "a.py" / "below", "cannot be written"),
        ("snapshot", tmp_path, "is not a regular file"),
        ("snapshot", tmp_path / "no" / "file", "cannot be written"),
    ):
        with pytest.raises(CovledgerError, match=cause):
            export(host, format, output)
