"""The host's side of every hook, with plugins written as a stranger would."""

import shutil
from importlib import metadata
from types import SimpleNamespace
from typing import Annotated, Protocol

import pytest
from attrs import frozen

from covledger import api
from covledger._plugins.discovery import installed_plugins
from covledger.api import Answer, CovledgerError, FileCoverage, Migration, Operation, Service, hookimpl
from covledger.api.services import Baseline, Finding, Section, SnapshotStored
from covledger.testing import wait_until


def plugin(name, **hooks):
    def declare(records):
        return hookimpl(lambda: records() if callable(records) else iter(records))

    module = type(api)(name)
    vars(module).update({f"covledger_{hook}": declare(records) for hook, records in hooks.items()})
    return module


@frozen
class Nothing:
    pass


@frozen
class Value:
    value: object


def operation(name, handle, **more):
    return Operation(
        name, "", Nothing, Value, "read", lambda context, _: Answer(Value(handle(context))), lambda _: [], **more
    )


def states(host):
    languages = {each.name for each in installed_plugins() if each.is_language}
    return {each.name: (each.state, each.reason) for each in host.registry.plugins() if each.name not in languages}


class Clock(Protocol):
    def now(self): ...


def test_a_third_party_format_resolver_and_task_work_together(make_host, repo):
    def parse(report):
        for row in report.stream.read().decode().split("\n")[1:]:
            path, line, hits = row.split()
            yield FileCoverage(path, {int(line): api.parse_count(hits)})

    def count(subject):
        said = Value([subject.snapshot.totals.covered_lines, subject.baseline().description])
        return Finding("supported", lambda window: Section(said, ["counted"]))

    extra = plugin(
        "extra",
        report_formats=[api.ReportFormat("rows", "", lambda head: head.startswith(b"rows"), parse)],
        baseline_resolvers=[
            api.BaselineResolver("dawn", "", lambda *_: Baseline("dawn", "the dawn", api.Revision(None)))
        ],
        review_tasks=[api.ReviewTask("count", "", count)],
        runners=[api.Runner("make", "", (), lambda folder: None, lambda site: None, lambda job: None)],
    )
    repo.commit({"a.py": "x = 1\ny = 2\n"})
    host = make_host(repo, ["snapshots", "review", extra])
    host.call("coverage_import", report_path=repo.write("rows.txt", "rows\na.py 1 1\na.py 2 0"))

    assert host.call("coverage_review", task="count", baseline={"kind": "dawn"})["value"] == [1, "the dawn"]
    assert "a.py:2 untested" in host.reply("coverage_review", baseline={"kind": "dawn"}).text
    assert list(host.registry.declared(api.Runner)) == ["make"]


@frozen
class Unsupported:
    ratio: complex


@pytest.mark.parametrize(
    ("hooks", "reason"),
    [
        ({"workers": lambda: 1 / 0}, "ZeroDivisionError"),
        ({"workers": lambda: exit(3)}, "SystemExit"),
        ({"workers": ["text"]}, "covledger_workers yielded a str, not a Worker"),
        ({"migrations": [Migration("t", None)]}, "Migration.sql must be str, not NoneType"),
        ({"operations": [operation("o", id, guidance=("a comma",))]}, "Operation.guidance must be str"),
        ({"operations": [operation("o", id, routes=(api.Route("GET", "/health"),))]}, "must be under /api"),
        ({"operations": [operation("o", id, routes=(api.Route("GET", "/api/{x}"),))]}, "those of the input"),
        ({"operations": [operation("o", id, command=api.Command("daemon more"))]}, "both the host"),
        ({"operations": [operation("o", id, command=api.Command("plugins"))]}, "both the host"),
        ({"operations": [operation("o", id, command=api.Command("plugins disable"))]}, "both the host"),
        ({"settings": [api.Setting("port", "", 1)]}, "the Setting 'port' is declared by both the host"),
        ({"extensions": ["text"]}, "covledger_extensions yielded a str"),
        ({"teleport": []}, "covledger_teleport, which is no hook"),
        ({"report_formats": [api.ReportFormat("mine", "", bool, list, aliases=("LCOV",))]}, "both lcov from covledger"),
        ({"subscribers": [api.Subscriber("s", Value, print, needs=(Clock,))]}, "provides the service Clock"),
        ({"operations": [Operation("o", "", Unsupported, Value, "read", print, list)]}, "an input field cannot be"),
        ({"operations": [operation("o", id, command=api.Command("serve"))]}, "'serve' is declared by both the host"),
        ({"operations": [operation("o", id, command=api.Command("o", (api.Flag("--x", "x"),)))]}, "KeyError"),
    ],
)
def test_a_broken_plugin_is_set_aside_whole_and_the_rest_work(make_host, repo, hooks, reason):
    broken = plugin("broken", **{"operations": [operation("mine", id)], **hooks})
    host = make_host(repo, ["lcov", broken, "snapshots"])

    assert states(host)["broken"][0] == "set_aside"
    assert reason in states(host)["broken"][1]
    assert host.call("project_context")["project"]["snapshot_count"] == 0
    with pytest.raises(CovledgerError, match=r"broken is set aside .*broken-package"):
        host.call("mine")


def test_a_plugin_reads_its_own_setting_and_a_wrong_value_stops_the_start(make_host, repo, scratch_home):
    depth = api.Setting("depth", "", 3, 1, 9)
    deep = plugin("deep", settings=[depth], operations=[operation("o", lambda context: context.settings.of(depth))])

    assert make_host(repo, [deep]).call("o") == {"value": 3}
    (scratch_home / "config.toml").write_text("depth = 4")
    assert make_host(repo, [deep]).call("o") == {"value": 4}
    assert make_host(repo, [deep], COVERAGE_MCP_DEPTH="5", COVLEDGER_DEPTH="6").call("o") == {"value": 6}
    with pytest.raises(CovledgerError, match=r"COVLEDGER_DEPTH is '10'\. Give a whole number from 1 to 9"):
        make_host(repo, [deep], COVLEDGER_DEPTH="10")


def test_a_plugin_reads_its_own_key_of_a_repositorys_options(make_host, repo):
    slow = api.Option("slow", "", api.read_reasons, {})
    host = make_host(repo, [plugin("p", options=[slow], operations=[operation("o", lambda c: c.options.of(slow))])])

    assert host.call("o") == {"value": {}}
    repo.write(".covledger.toml", 'slow = { "e2e/" = "a browser" }')
    assert host.call("o") == {"value": {"e2e/": "a browser"}}
    repo.write(".covledger.toml", "slow = 1")
    with pytest.raises(CovledgerError, match="slow must give a reason"):
        host.call("o")


def test_a_plugin_finds_the_extensions_of_its_own_class(make_host, repo):
    @frozen
    class Greeting:
        name: str

    greeter = plugin("greeter", operations=[operation("o", lambda context: list(context.registry.declared(Greeting)))])

    assert make_host(repo, [greeter, plugin("p", extensions=[Greeting("hello")])]).call("o") == {"value": ["hello"]}


def test_a_strangers_language_gives_its_files_their_roles(make_host, repo):
    lisp = api.Language("lisp", (".lisp",), naming=api.Naming("lisp", test_files=r"-check\.lisp$"))
    roles = make_host(repo, [plugin("lisp", languages=[lisp])]).context().checkout.roles

    assert [roles.of(path) for path in ("a.lisp", "a-check.lisp")] == ["source", "test"]


def test_a_handlers_crash_names_its_plugin(make_host, repo):
    host = make_host(repo, [plugin("buggy", operations=[operation("crash", lambda _: 1 / 0)])])

    with pytest.raises(CovledgerError, match=r"plugin buggy: ZeroDivisionError.*\[internal\]"):
        host.call("crash")


def test_a_handler_cannot_exit_the_host(make_host, repo):
    with pytest.raises(CovledgerError, match="plugin buggy: SystemExit"):
        make_host(repo, [plugin("buggy", operations=[operation("leave", lambda _: exit(1))])]).call("leave")


def test_a_stranger_may_add_to_a_group_of_commands_but_not_replace_it(make_host, repo):
    adds, replaces = (
        plugin(n, operations=[operation(n, id, command=api.Command(c))])
        for n, c in (("a", "snapshots a"), ("b", "snapshots"))
    )

    assert [state for state, _ in states(make_host(repo, ["snapshots", adds, replaces])).values()] == [
        "loaded",
        "loaded",
        "set_aside",
    ]


def test_a_detector_that_raises_stops_no_other_format(make_host, repo):
    repo.commit({"a.py": "x = 1\n"})
    host = make_host(
        repo, ["lcov", plugin("buggy", report_formats=[api.ReportFormat("mine", "", lambda _: 1 / 0, list)])]
    )

    assert host.read(repo.lcov({"a.py": {1: 1}})).formats == ("lcov",)
    with pytest.raises(CovledgerError, match="The format mine failed to look at it"):
        host.read(repo.write("other", "x"))


def test_a_parsers_crash_names_its_plugin_and_the_report(make_host, repo):
    host = make_host(repo, [plugin("buggy", report_formats=[api.ReportFormat("mine", "", bool, lambda _: [1 / 0])])])

    with pytest.raises(CovledgerError, match=r"mine plugin failed on r.txt: ZeroDivisionError.*\[parser-failed\]"):
        host.read(repo.write("r.txt", "x"))


def test_a_service_is_found_by_type_made_once_and_closed(make_host, repo):
    log = []

    def create(project):
        log.append("made")
        return SimpleNamespace(now=lambda: 12, close=lambda: log.append("closed"))

    provider = plugin("provider", services=[Service(Clock, create)])
    user = plugin("user", operations=[operation("time", lambda c: c.project.service(Clock).now(), needs=(Clock,))])
    host = make_host(repo, [user, provider])

    assert host.call("time") == host.call("time") == {"value": 12}
    host = make_host(repo, [user, provider], COVLEDGER_DISABLE="provider")
    assert log == ["made", "closed"]
    assert [state for state, _ in states(host).values()] == ["set_aside", "disabled"]


def test_setting_a_provider_aside_sets_aside_those_who_need_it(make_host, repo):
    middle = plugin("middle", services=[Service(Value, id, needs=(Clock,))])
    host = make_host(repo, [plugin("top", operations=[operation("o", id, needs=(Value,))]), middle])

    assert states(host)["top"] == ("set_aside", "no loaded plugin provides the service Value")


def test_an_error_lists_absent_plugins_briefly_and_asks_for_no_needless_repair(make_host, repo):
    provider = plugin("provider", services=[Service(Clock, id)])
    user = plugin("user", operations=[operation("o", id, needs=(Clock,))])
    plugins = [provider, user, *map(plugin, "xyz")]

    one = make_host(repo, plugins, COVLEDGER_DISABLE="provider").registry.missing()
    many = make_host(repo, plugins, COVLEDGER_DISABLE="x,y,z,provider").registry.missing()

    assert ("remove provider from" in one, "repair" in one, one.endswith("service: user.")) == (True, False, True)
    assert many.startswith("These plugins are disabled: provider, x, y, z. `covledger plugins` says how")


def test_a_crash_is_laid_to_the_plugin_whose_code_it_was(make_host, repo):
    guest = plugin("guest")
    exec("def task(context): 1 / 0", vars(guest))
    host = make_host(repo, [plugin("caller", operations=[operation("o", guest.task)]), guest])

    with pytest.raises(CovledgerError, match="o failed in the plugin guest: ZeroDivisionError"):
        host.call("o")


def test_events_go_out_only_after_a_commit_and_a_subscriber_cannot_undo_one(make_host, repo):
    seen = []

    def fail_after_publishing(context):
        with context.project.database.write() as session:
            session.publish(Value("never"))
            raise ValueError

    subscribers = [
        api.Subscriber("crashes", SnapshotStored, lambda *_: 1 / 0),
        api.Subscriber(
            "stored", SnapshotStored, lambda project, event: seen.append(project.snapshots.get(event.snapshot.id).id)
        ),
        api.Subscriber("value", Value, lambda _, event: seen.append(event)),
    ]
    repo.commit({"a.py": "x = 1\n"})
    host = make_host(
        repo,
        ["lcov", "snapshots", plugin("p", subscribers=subscribers, operations=[operation("o", fail_after_publishing)])],
    )

    with pytest.raises(CovledgerError):
        host.call("o")
    assert seen == []
    assert [host.call("coverage_import", report_path=repo.lcov({"a.py": {1: 1}}))["id"]] == seen


def test_a_worker_keeps_running_after_a_failure(make_host, repo):
    passes = []
    worker = api.Worker("w", 0.01, lambda project: passes.append(project.repo_key) or 1 / 0)

    make_host(repo, ["snapshots", plugin("p", workers=[worker])]).call("project_context")

    wait_until(lambda: len(passes) > 1)
    assert set(passes) == {str(repo.path)}


def notes(*steps):
    def read(context):
        with context.project.database.read() as session:
            return [list(row) for row in session.rows("FROM notes")]

    return plugin(
        "notes",
        migrations=[Migration(f"step{n}", sql) for n, sql in enumerate(steps)],
        operations=[operation("read", read)],
    )


FIRST, SECOND = "CREATE TABLE notes AS SELECT 1 AS a", "ALTER TABLE notes ADD b INT DEFAULT 2"


def test_a_plugins_migrations_run_once_and_in_order(make_host, repo):
    assert make_host(repo, [notes(FIRST)]).call("read")["value"] == [[1]]
    make_host(repo, ["snapshots"]).call("project_context")
    assert make_host(repo, [notes(FIRST, SECOND)]).call("read")["value"] == [[1, 2]]


@pytest.mark.parametrize("steps", [(FIRST,), (FIRST, SECOND, "DELETE FROM notes", "not sql")])
def test_an_older_or_failing_plugin_leaves_its_tables_and_the_project_whole(make_host, repo, steps):
    make_host(repo, [notes(FIRST, SECOND)]).call("read")
    host = make_host(repo, ["snapshots", notes(*steps)])

    with pytest.raises(CovledgerError, match="plugin-unavailable"):
        host.call("read")
    assert host.call("project_context")["project"]["snapshot_count"] == 0
    assert make_host(repo, [notes(FIRST, SECOND)]).call("read")["value"] == [[1, 2]]


def test_every_public_name_can_be_imported():
    assert len([getattr(api, name) for name in api.__all__]) > 50
    assert not hasattr(api, "Host")


@pytest.mark.parametrize("zipped", [False, True])
def test_plugins_are_found_as_importlib_metadata_finds_them(tmp_path, monkeypatch, zipped):
    for folder, info, points in [
        (
            "a",
            "My.Extra-2.0.dist-info",
            "[console_scripts]\nx = y\n\n[covledger]\n# note\none=m.n:o\r\ntwo = p\n[z]\nq = r",
        ),
        ("b", "my_extra-1.0.dist-info", "[covledger]\nshadowed = m\n"),
        ("b", "old.egg-info", "[covledger]\nthree = s\n"),
        ("b", "other-1.dist-info", "[covledger.more]\nfour = t\n"),
    ]:
        (tmp_path / folder / info).mkdir(parents=True)
        (tmp_path / folder / info / "entry_points.txt").write_text(points)
        (tmp_path / folder / info / "METADATA").write_text(f"Name: {info.partition('-')[0]}\nVersion: 1\n")
    monkeypatch.syspath_prepend(
        shutil.make_archive(tmp_path / "b", "zip", tmp_path / "b") if zipped else tmp_path / "b"
    )
    monkeypatch.syspath_prepend(tmp_path / "a")

    found = {(plugin.name, plugin.target) for plugin in installed_plugins()}

    assert found == {(point.name, point.value) for point in metadata.entry_points(group="covledger")}
    assert {name for name, _ in found} & {"one", "two", "three", "four", "shadowed"} == {"one", "two", "three"}


@frozen
class Depth:
    folders: Annotated[int, api.Arg("How deep.", 1, 9)] = 2


def test_a_strangers_task_has_arguments_of_its_own(make_host, repo):
    def run(subject):
        return Finding("supported", lambda window: Section(Value(subject.request.of(Depth).folders), []))

    host = make_host(repo, ["review", plugin("p", review_tasks=[api.ReviewTask("deep", "", run, arguments=Depth)])])
    schema = api.shape_of(host.registry.declared(Operation)["coverage_review"].input).schema(host.registry)

    assert host.call("coverage_review", task="deep")["value"] == 2
    assert host.call("coverage_review", task="deep", deep={"folders": 5})["value"] == 5
    assert schema["properties"]["deep"]["properties"]["folders"]["maximum"] == 9
    with pytest.raises(CovledgerError, match=r"deep\.folders must be an integer from 1 to 9"):
        host.call("coverage_review", task="deep", deep={"folders": 10})


def test_a_call_gives_its_record_and_a_plugin_that_needs_it_is_set_aside_without_it(make_host, repo):
    time = api.Call("time", Value)
    provider = plugin("provider", operations=[operation("time", lambda _: 12)])
    user = plugin("user", operations=[operation("later", lambda context: context.ask(time).value + 1, needs=(time,))])
    casual = plugin("casual", operations=[operation("offered", lambda context: context.registry.offers(time))])

    host = make_host(repo, [user, casual, provider])
    assert (host.call("later"), host.call("offered")) == ({"value": 13}, {"value": True})
    host = make_host(repo, [user, casual])
    assert states(host)["user"] == ("set_aside", "no loaded plugin provides the operation time")
    assert host.call("offered") == {"value": False}
