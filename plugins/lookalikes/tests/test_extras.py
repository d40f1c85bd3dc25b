"""Without an extra format plugin, its report is refused with the command that installs it."""

import json
import sys
from importlib import import_module

import pytest

from covledger.api import CovledgerError
from covledger_lookalikes import _extras as extras

CLOVER = '<coverage generated="1"><project/></coverage>'
SOURCE = "git+https://example.com/covledger@abc"
GIT = {"url": "https://example.com/covledger", "vcs_info": {"vcs": "git", "commit_id": "abc"}}


@pytest.fixture
def remedy(make_host, repo, tmp_path, monkeypatch):
    """What a user is told whose covledger came from `origin`, into an environment at `prefix`."""

    def refuse(origin, prefix="venv", mark="pyvenv.cfg", others=()):
        for name, noted in (("covledger", origin), *others):
            (info := tmp_path / "site" / f"{name}-1.dist-info").mkdir(parents=True)
            (info / "METADATA").write_text(f"Name: {name}\n")
            (info / "direct_url.json").write_text(json.dumps(noted))
        host = make_host(repo)
        (tmp_path / prefix).mkdir(parents=True)
        (tmp_path / prefix / mark).touch()
        monkeypatch.syspath_prepend(tmp_path / "site")
        monkeypatch.setattr(sys, "prefix", str(tmp_path / prefix))
        monkeypatch.setattr(extras, "_installed", lambda: {name: name for name, _ in others})
        with pytest.raises(CovledgerError) as refusal:
            host.read(repo.write("report", CLOVER))
        return refusal.value.remedy

    return refuse


@pytest.mark.parametrize(
    ("prefix", "mark", "command"),
    [
        ("venv", "pyvenv.cfg", " install {plugin}`"),
        ("tools/covledger", "uv-receipt.toml", "`uv tool install --with /mine --with {plugin} {host}`"),
        ("uv/archive-v0/x", "pyvenv.cfg", "`uvx --from {host} --with /mine --with {plugin} covledger ...`"),
        ("venvs/covledger", "pipx_metadata.json", "`pipx inject covledger {plugin}`"),
    ],
)
def test_the_command_fits_the_installer_and_keeps_the_other_plugins(remedy, prefix, mark, command):
    said = remedy(GIT, prefix, mark, [("mine", {"url": "file:///mine", "dir_info": {}})])

    assert said.endswith(command.format(host=SOURCE, plugin=f"'{SOURCE}#subdirectory=plugins/clover'"))


@pytest.mark.parametrize("inside", ["", "dist/covledger-1-py3-none-any.whl"])
def test_a_clone_or_its_wheel_leads_to_the_clones_plugin(remedy, make_repo, inside):
    clone = make_repo("my clone", init=False)
    clone.write("plugins/clover/pyproject.toml", "")

    assert remedy({"url": (clone.path / inside).as_uri()}).endswith(f" '{clone.path}/plugins/clover'`")


@pytest.mark.parametrize("origin", [None, {"url": "file:///gone"}, {"url": "https://example.com/covledger.whl"}])
def test_with_no_source_at_hand_it_asks_for_a_clone(remedy, origin):
    assert "from the top of a clone of covledger" in remedy(origin)


@pytest.mark.parametrize("extra", extras.EXTRAS, ids=lambda extra: extra.name)
def test_each_extras_usual_names_are_its_formats(extra):
    [format] = import_module(f"covledger_{extra.name}").covledger_report_formats()

    assert (format.name, format.file_names) == (extra.name, extra.file_names)


def test_every_command_names_the_plugin_whether_the_report_is_found_or_named(cli, repo):
    repo.commit({"a.rb": "a\n"})
    repo.commit({"a.rb": "b\n"})
    repo.write("coverage/coverage.json", '{"meta": {"simplecov_version": "0.22.0"}, "coverage": {}}')
    cli.env["COVLEDGER_DISABLE"] = "simplecov"

    for status, *command in [
        (2, "import", "--no-daemon"),
        (2, "import", "--no-daemon", "--format", "SimpleCov", "coverage/coverage.json"),
        (2, "gate", "--compare-branch", "HEAD~"),
        (2, "check", "--coverage", "coverage/coverage.json"),
    ]:
        done = cli.run(*command)
        assert (done.code, "The plugin simplecov is disabled" in done.stderr) == (status, True), done


def test_an_extra_format_that_is_asked_for_by_name_gets_the_command(make_host, repo):
    with pytest.raises(CovledgerError, match="Install the plugin clover: `"):
        make_host(repo).read(repo.write("report", "x"), format="clover")
