import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covledger.api import UNRELIABLE, CovledgerError, Report, SourceTree
from covledger.testing import FormatContract
from covledger_gocover._parser import parse

SOURCE = "code\n" * 40


def profile(*blocks, mode="count", name="example.com/m/a.go"):
    return f"mode: {mode}\n" + "".join(f"{name}:{block}\n" for block in blocks)


PLAIN = profile("1.1,2.9 2 1", "3.1,3.9 1 0")


@pytest.fixture
def read(make_host, repo):
    repo.commit({"go.mod": "module example.com/m\n", "a.go": SOURCE, "gram.y": SOURCE, "b c:é.go": SOURCE})
    host = make_host(repo)
    return lambda content, **options: host.read(repo.write("report", content), **options)


@pytest.fixture
def locate(make_host, repo):
    """The repository files that a name matches, given folder -> go.mod text and the sources."""

    def read(name, modules, sources, at="report"):
        repo.commit({f"{folder}go.mod": text for folder, text in modules.items()} | dict.fromkeys(sources, SOURCE))
        return list(make_host(repo).read(repo.write(at, profile("1.1,1.9 1 1", name=name))).files)

    return read


class TestContract(FormatContract):
    report, lines = PLAIN, {"a.go": {1: 1, 2: 1, 3: 0}}
    sources = {"go.mod": "module example.com/m\n"}


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", " \r\n\r\n"),
        PLAIN.replace("count", "atomic") + "\ufeffmode: atomic\n",
        PLAIN.partition("\n")[2],
    ],
)
def test_the_spelling_of_a_profile_does_not_matter(read, content):
    found = read(content)

    assert (found.formats, found.files["a.go"].lines, found.warnings) == (("go",), {1: 1, 2: 1, 3: 0}, ())


@pytest.mark.parametrize("name", ["go", "go-cover", "go-coverprofile", "coverprofile"])
def test_the_format_answers_to_its_aliases(read, name):
    assert read(PLAIN, format=name).formats == ("go",)


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        ("mode: set\n", "no-measured-lines", "neither 0% nor 100%"),
        (profile("1.1,2.2 0 1"), "no-measured-lines", "neither 0% nor 100%"),
        ("mode: production\nport: 80\n", "report-unrecognised", "no format"),
        (PLAIN.replace("count", "sum"), "report-malformed", "line 1: the mode"),
        (PLAIN[:-3], "report-malformed", "line 3: a block is cut off"),
        (PLAIN + "example.com/m/a", "report-malformed", "line 4"),
        (PLAIN.replace("\n", "\r"), "report-malformed", "line 1: several records"),
        (PLAIN.replace("2 1\n", "2 1"), "report-malformed", "line 2: several records"),
        (PLAIN + ":1.1,1.2 1 1", "report-malformed", "names no file"),
        (profile("1.1,2.2 1 NaN"), "report-malformed", "line 2: 'NaN'"),
        (profile("1.1,2.2 x 1"), "report-malformed", "line 2: 'x'"),
        (profile("1.1,2.2 -1 1"), "report-malformed", "no number of statements"),
        (profile("one.1,2.2 1 1"), "report-malformed", "one.1"),
    ],
)
def test_an_unusable_profile_is_refused_with_its_cause(read, content, code, words):
    with pytest.raises(CovledgerError) as refusal:
        read(content)

    assert refusal.value.code == code
    assert words in refusal.value.cause


def test_blocks_are_regions_and_a_line_with_mixed_counts_is_partial(read):
    file = read(profile("1.9,2.8 1 3", "2.8,4.2 1 0", "5.1,5.4 1 3", "5.4,5.9 1 1", "6.1,8.2 0 0", "5.9,5.9 0 0"))
    file = file.files["a.go"]

    assert (file.lines, file.partial) == ({1: 3, 2: 3, 3: 0, 4: 0, 5: 3}, {2})
    assert file.regions == {(1, 9, 2, 8): 3, (2, 8, 4, 2): 0, (5, 1, 5, 4): 3, (5, 4, 5, 9): 1}
    assert (file.branches, file.branch_counts, file.functions) == (None, None, None)


@pytest.mark.parametrize(("mode", "hits"), [("set", 1), ("count", 2), ("atomic", 2)])
def test_repeats_of_a_block_are_merged_before_lines_are_judged(read, mode, hits):
    runs = [profile(f"1.1,1.5 1 {a}", f"1.5,2.9 1 {b}", mode=mode) for a, b in ((1, 0), (0, 1), (1, 1), (0, 0))]
    file = read("".join(runs)).files["a.go"]

    assert (file.lines, file.partial) == ({1: hits, 2: hits}, ())


def test_counts_are_read_exactly(read):
    found = read(profile("1.1,1.9 1 3.0", "2.1,2.9 1 1.5e+20", f"3.1,3.9 1 {2**63}", "3.1,3.9 1 1"))

    assert found.files["a.go"].lines == {1: 3, 2: 15 * 10**19, 3: 2**63 + 1}
    assert found.warnings == ()


def test_a_negative_or_wrapped_count_is_no_miss_and_cancels_no_hit(read):
    found = read(profile("1.1,1.9 1 -2", "1.1,1.9 1 0", f"2.1,2.9 1 {2**64 - 1}", "3.1,3.9 1 2", "3.1,3.9 1 -2"))

    assert found.files["a.go"].lines == {1: UNRELIABLE, 2: UNRELIABLE, 3: 2}
    assert "negative count" in found.warnings[0]


def test_a_span_stops_at_the_end_of_the_file(read):
    found = read(profile("0.1,1.9 1 1", "39.1,99999999999.2 1 1"))

    assert found.files["a.go"].lines == {1: 1, 39: 1, 40: 1}
    assert "not in its file" in found.warnings[0]


def test_a_long_file_keeps_its_spans(read, repo):
    repo.commit({"a.go": "x\n" * 30_000})

    assert len(read(profile("1.1,30000.2 1 1")).files["a.go"].lines) == 30_000


def test_gos_own_percentage_is_given_when_it_differs(read):
    (warning,) = read(profile("1.1,9.2 1 1", "10.1,10.9 3 0")).warnings

    assert "1 of 4 statements, 25.0%" in warning


@pytest.mark.parametrize(
    ("name", "blocks"),
    [
        ("a.go", ["5.0,5.0 1 1"]),
        ("gram.y", ["5.1,5.9 1 1"]),
        ("a.go", ["5.1,5.9 1 1", "5.1,5.9 2 0"]),
        ("a.go", ["5.1,2.9 1 1"]),
    ],
)
def test_positions_from_line_directives_are_read_with_a_warning(read, name, blocks):
    found = read(profile(*blocks, name=f"example.com/m/{name}"))

    assert found.files[name].lines == {5: 1}
    assert "//line" in found.warnings[0]


def test_a_path_may_hold_colons_and_spaces(read):
    assert list(read(profile("1.1,1.9 1 1", name="example.com/m/b c:é.go")).files) == ["b c:é.go"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("go.acme.dev/m/pkg/a.go", ["pkg/a.go"]),
        ("go.acme.dev/m/v2/pkg/a.go", ["next/pkg/a.go"]),
        ("go.acme.dev/m/PKG/a.go", ["pkg/a.go"]),
        ("tool/pkg/a.go", ["cmd/pkg/a.go"]),
        ("go.acme.dev/m/v2/a.go", []),
        ("go.acme.dev/more/pkg/a.go", []),
        ("example.com/dependency/pkg/a.go", []),
        ("/ci/app/next/pkg/a.go", ["next/pkg/a.go"]),
        ("_/ci/app/next/pkg/a.go", ["next/pkg/a.go"]),
        ("C:\\ci\\next\\pkg\\a.go", ["next/pkg/a.go"]),
    ],
)
def test_the_longest_module_prefix_gives_the_folder(locate, name, expected):
    modules = {
        "": "// module old\nmodule go.acme.dev/m // note\r\n",
        "next/": 'module "go.acme.dev/m/v2"\n',
        "cmd/": "module (\n\ttool\n)\n",
    }

    assert locate(name, modules, ["pkg/a.go", "next/pkg/a.go", "cmd/pkg/a.go", "v2/a.go"]) == expected


def test_with_no_go_mod_trailing_components_decide(locate):
    assert locate("example.com/m/pkg/a.go", {}, ["pkg/a.go", "other/a.go"]) == ["pkg/a.go"]


@pytest.mark.parametrize(("at", "expected"), [("two/cover.out", ["two/a.go"]), ("cover.out", [])])
def test_twin_modules_are_told_apart_only_by_the_reports_folder(locate, at, expected):
    modules = {"one/": "module app\n", "two/": "module app\n"}

    assert locate("app/a.go", modules, ["one/a.go", "two/a.go"], at) == expected


def test_unwanted_files_are_skipped(repo):
    stream = io.BytesIO((PLAIN + profile("1.1,1.9 1 1", name="m/b.go")).encode())
    report = Report("report", stream, SourceTree(repo.path, []), wanted=lambda path: path == "m/b.go")

    assert [record.path for record in parse(report)] == ["m/b.go"]


def test_any_coverage_survives_a_round_trip(read):
    spans = st.tuples(st.integers(1, 35), st.integers(0, 5)).map(lambda span: (span[0], 1, sum(span), 9))

    @settings(derandomize=True, deadline=None, max_examples=40)
    @given(st.lists(st.tuples(spans, st.integers(0, 3)), min_size=1))
    def check(blocks):
        file = read(profile(*("{}.{},{}.{} 1 {}".format(*at, hits) for at, hits in blocks))).files["a.go"]

        regions = {at: sum(hits for other, hits in blocks if other == at) for at, _ in blocks}
        over = {n: [hits for at, hits in regions.items() if at[0] <= n <= at[2]] for n in range(1, 41)}
        assert file.regions == regions
        assert file.lines == {n: max(counts) for n, counts in over.items() if counts}
        assert set(file.partial) == {n for n, counts in over.items() if 0 in counts and any(counts)}

    check()
