"""Which repository file a reported path means."""

import unicodedata

import pytest


@pytest.fixture
def match(make_host, repo):
    """Commit `files`, read a report of `reported`, and say which reported path each file got."""

    def run(files, reported, name="lcov.info"):
        repo.commit(dict.fromkeys(files, "x = 1\n") if isinstance(files, list) else files)
        found = make_host(repo, ["lcov"]).read(repo.lcov({path: {1: 2**n} for n, path in enumerate(reported)}, name))
        run.warnings = " ".join(found.warnings)
        return {
            path: [r for n, r in enumerate(reported) if file.lines[1] >> n & 1] for path, file in found.files.items()
        }

    return run


@pytest.mark.parametrize(
    "reported",
    [
        "src/a.py",
        "./src//a.py",
        "src/x/../a.py",
        "src\\a.py",
        "../src/a.py",
        "/home/runner/builds/app/app/src/a.py",
        "C:\\a b\\app/src\\a.py",
        "\\\\server\\share\\src\\a.py",
        "file:///ci/my%20app/src/a.py",
        "SRC/A.py",
        "/app/a.py/../src/a.py",
    ],
)
def test_other_spellings_of_a_path_match(match, reported):
    assert match(["src/a.py", "src/data.py", "lib/b.py"], [reported]) == {"src/a.py": [reported]}
    assert match.warnings == ""


@pytest.mark.parametrize("prefix", ["./", "{root}/"])
def test_a_backslash_in_a_files_name_is_no_separator(match, repo, prefix):
    reported = prefix.format(root=repo.path) + "a\\b.py"

    assert match(["a\\b.py", "a/b.py"], [reported], "out/lcov.info") == {"a\\b.py": [reported]}


def test_a_symlinked_root_matches(match, repo, tmp_path):
    (tmp_path / "link").symlink_to(repo.path)

    assert list(match(["a.py", "link/a.py"], [f"{tmp_path}/link/a.py"])) == ["a.py"]


def test_a_link_inside_the_repository_leads_to_its_source(match, repo):
    (repo.path / "alias.py").symlink_to("src/a.py")

    assert list(match(["src/a.py"], ["alias.py"])) == ["src/a.py"]


def test_only_whole_components_match(match):
    assert match(["src/data.py"], ["a.py", "/ci/src/a.py", "rc/data.py"]) == {}


def test_each_packages_report_resolves_against_its_own_folder(make_host, repo):
    repo.commit({f"{folder}src/index.ts": "x\n" for folder in ("", "packages/a/", "packages/b/")})
    reports = [
        repo.lcov({"src/index.ts": {1: n}}, f"packages/{name}/coverage/lcov.info") for n, name in enumerate("ab")
    ]

    found = make_host(repo, ["lcov"]).read(*reports)

    assert {path: file.lines for path, file in found.files.items()} == {
        "packages/a/src/index.ts": {1: 0},
        "packages/b/src/index.ts": {1: 1},
    }


def test_a_packages_report_belongs_to_the_folder_that_fits_all_its_files(match):
    files = ["src/index.ts", "packages/a/src/index.ts", "packages/a/src/cart.ts", "packages/b/src/index.ts"]

    found = match(files, ["src/index.ts", "src/cart.ts", "src/deleted.ts"])

    assert found == {"packages/a/src/index.ts": ["src/index.ts"], "packages/a/src/cart.ts": ["src/cart.ts"]}


def test_a_parent_that_fits_more_files_beats_the_reports_own_folder(match):
    assert list(match(["a.py", "b.py", "out/a.py"], ["a.py", "b.py"], "out/lcov.info")) == ["a.py", "b.py"]


def test_an_ambiguous_path_is_left_out_with_its_candidates_until_path_map_settles_it(match, repo):
    files = ["a/src/index.ts", "b/src/index.ts"]

    assert match(files, ["src/index.ts"]) == {}
    assert "path_map" in match.warnings
    assert "src/index.ts fits a/src/index.ts, b/src/index.ts" in match.warnings
    repo.write(".covledger.toml", '[path_map]\n"src" = "b/src"\n')
    assert list(match(files, ["src/index.ts"])) == ["b/src/index.ts"]


@pytest.mark.parametrize("prefix", ["", "/app/"])
def test_one_root_that_fits_all_the_files_settles_a_tie(match, prefix):
    files = ["a/src/index.ts", "b/src/index.ts", "b/src/only.ts"]

    assert list(match(files, [f"{prefix}src/index.ts", f"{prefix}src/only.ts"])) == files[1:]


def test_the_reports_root_beats_a_longer_tail(match):
    found = match(["src/x.py", "src/y.py", "app/src/x.py"], ["/ci/app/src/x.py", "/ci/app/src/y.py"])

    assert list(found) == ["src/x.py", "src/y.py"]


def test_files_at_the_top_match_by_the_root_that_the_others_show(match):
    assert list(match(["main.c", "lib/main.c", "src/a.c"], ["/ci/main.c", "/ci/src/a.c"])) == ["main.c", "src/a.c"]


def test_shards_from_different_machines_are_added(match):
    reported = ["/runner1/src/a.py", "D:\\b\\src\\a.py", "src/a.py"]

    assert match(["src/a.py"], reported) == {"src/a.py": reported}


@pytest.mark.parametrize(
    "foreign",
    [
        "/usr/include/util.py",
        "/opt/other/util.py",
        "/ci/app/.venv/lib/python3.11/site-packages/util.py",
        "/venv/lib/python3.11/site-packages/requests/util.py",
        "node_modules/left-pad/lib/index.js",
        "/ci/app/build/generated/lib/index.js",
        "/ci/app/deleted/util.py",
        "/root/.cargo/registry/src/x/serde-1.0/lib/index.js",
    ],
)
def test_a_namesake_elsewhere_is_no_match(match, foreign):
    found = match(["util.py", "lib/index.js", "src/a.py"], ["/ci/app/src/a.py", foreign])

    assert list(found) == ["src/a.py"]
    assert foreign in match.warnings


def test_a_deleted_file_does_not_land_on_a_namesake(match):
    assert list(
        match(["a/b.py", "a/c.py", "new/utils/x.py"], ["a/b.py", "a/c.py", "old/utils/x.py", "utils/x.py"])
    ) == ["a/b.py", "a/c.py"]


def test_an_installed_copy_of_the_project_maps_back_visibly(match):
    files = {
        "src/shop/cart.py": "x\n",
        "src/shop/__init__.py": "",
        "src/shop/_vendor/__init__.py": "",
        "src/shop/_vendor/six/moves.py": "x\n",
        "ui/package.json": '{"name": "@shop/ui"}',
        "ui/lib/a.js": "x\n",
    }
    site = ".tox/py/lib/python3.12/site-packages"

    found = match(files, [f"{site}/shop/cart.py", f"{site}/six/moves.py", "/x/node_modules/@shop/ui/lib/a.js"])

    assert list(found) == ["src/shop/cart.py", "ui/lib/a.js"]
    assert "installed copy" in match.warnings


def test_case_and_normalisation_fold_only_when_unique(match):
    decomposed = unicodedata.normalize("NFD", "src/café.py")

    found = match(["src/café.py", "src/Util.py", "src/util.py"], [decomposed, "/ci/src/Util.py", "src/UTIL.py"])

    assert found == {"src/café.py": [decomposed], "src/Util.py": ["/ci/src/Util.py"]}
    assert "src/UTIL.py fits" in match.warnings


def test_when_few_paths_match_the_answer_leads_with_one_of_each(match):
    match(["src/a.py", "README.md"], ["src/a.py", "/x/y.py", "/x/z.py"])

    assert match.warnings.startswith("Only 1 of the 3 reported paths matched")
    assert "the report has /x/y.py, the repository src/a.py" in match.warnings


def test_no_reported_path_leaves_the_repository(make_host, repo, tmp_path):
    (tmp_path / "secret.py").write_text("password = 1\n")
    (repo.path / "link.py").symlink_to(tmp_path / "secret.py")
    (repo.path / "out").symlink_to(tmp_path)
    repo.commit()
    repo.write(".covledger.toml", '[path_map]\n"/m" = ".."\n')
    paths = ["../secret.py", str(tmp_path / "secret.py"), "link.py", "out/secret.py", "/m/secret.py", "a\0b"]

    assert make_host(repo, ["lcov"]).read(repo.lcov({path: {1: 1} for path in paths})).files == {}


def test_build_output_in_the_checkout_is_not_its_source(match, repo):
    repo.write("dist/src/a.js", "built\n")

    assert match({"src/a.js": "x\n", ".gitignore": "dist/\n"}, ["dist/src/a.js", f"{repo.path}/dist/src/a.js"]) == {}


@pytest.mark.parametrize(("root", "lines"), [(None, {1: 9}), ("/ci/app", {1: 9, 2: 9})])
def test_a_dependencys_hits_do_not_cover_a_file_that_the_report_names_itself(make_host, repo, root, lines):
    repo.commit({"src/main.c": "x\n", "src/util.c": "x\ny\n"})
    own = {f"{root or repo.path}/src/{name}.c": {1: 0} for name in ("main", "util")}

    found = make_host(repo, ["lcov"]).read(repo.lcov(own | {"/opt/deps/zlib/src/util.c": lines}))

    assert found.files["src/util.c"].lines == {1: 0}


@pytest.mark.parametrize(
    ("report", "reported"),
    [("services/api/lcov.info", "/code/app/main.py"), ("coverage/services/api/lcov.info", "app/main.py")],
)
def test_the_reports_folder_decides_between_packages(match, report, reported):
    files = ["app/main.py", "services/api/app/main.py", "services/worker/app/main.py"]

    assert list(match(files, [reported], report)) == ["services/api/app/main.py"]


@pytest.mark.parametrize("folder", ["repo/.venv/lib/site-packages", "sibling/src"])
def test_a_copy_on_this_machine_is_fresh_only_if_it_has_the_same_text(make_host, make_repo, repo, folder):
    repo.commit({"src/shop/a.py": "new = 1\n", "src/shop/b.py": "same = 1\n", ".gitignore": ".venv/\n"})
    copy = make_repo(folder, init=False)
    names = [copy.write("shop/a.py", "old = 1\n"), copy.write("shop/b.py", "same = 1\n")]

    found = make_host(repo, ["lcov"]).read(repo.lcov({f"{copy.path}/{name}": {1: 1} for name in names}))

    assert found.freshness == {"src/shop/a.py": "stale", "src/shop/b.py": "assumed"}
