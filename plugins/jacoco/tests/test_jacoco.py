import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covledger.api import UNRELIABLE, CovledgerError, Report, SourceTree, Totals
from covledger.testing import FormatContract
from covledger_jacoco._parser import parse

BODY = "code\n" * 40
SOURCE = "package com.acme;\n" + BODY
A = "src/main/java/com/acme/A.java"


def line(nr, **counts):
    return f'<line nr="{nr}" ' + " ".join(f'{name}="{value}"' for name, value in counts.items()) + "/>"


def counter(kind, missed, covered):
    return f'<counter type="{kind}" missed="{missed}" covered="{covered}"/>'


def method(name, at, ran, desc="()V"):
    return f'<method name="{name}" desc="{desc}" line="{at}">{counter("METHOD", 1 - ran, ran)}</method>'


def package(*lines, classes="", name="com/acme", file="A.java"):
    return f'<package name="{name}">{classes}<sourcefile name="{file}">{"".join(lines)}</sourcefile></package>'


def group(name, *parts):
    return f'<group name="{name}">{"".join(parts)}</group>'


def document(*parts):
    return f'<report name="app">{"".join(parts)}</report>'


HIT, MISS = package(line(2, ci=1)), package(line(2, mi=1))
PLAIN = document(package(line(1, mi=0, ci=7), line(2, mi=3, ci=0)))


@pytest.fixture
def read(make_host, repo):
    repo.commit({A: SOURCE})
    host = make_host(repo)
    return lambda content, **options: host.read(repo.write("report", content), **options)


@pytest.fixture
def place(make_host, repo):
    """Reads a report in a repository of the given files, and gives path -> lines and the warnings."""

    def read(files, content, at="report"):
        repo.commit(files if isinstance(files, dict) else dict.fromkeys(files, SOURCE))
        found = make_host(repo).read(repo.write(at, content))
        return {path: file.lines for path, file in found.files.items()}, " ".join(found.warnings)

    return read


class TestContract(FormatContract):
    classes = f'<class name="com/acme/A" sourcefilename="A.java">{method("f", 2, 1)}</class>'
    report = document(group("g", package(line(2, mi=1, ci=1, mb=1, cb=1), counter("LINE", 0, 1), classes=classes)))
    lines, sources = {A: {2: 1}}, {A: SOURCE}


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("><", ">\r\n<"),
        '<?xml version="1.0"?><!DOCTYPE report PUBLIC "-//JACOCO//DTD Report 1.1//EN" "report.dtd">' + PLAIN,
        PLAIN.replace("<line ", '<extra/><line colour="red" '),
        document(package(line(1, ci="7.0"), line(2, mi="1.5e+20"))),
        document(package(line(1, ci=7), line(2))),
        document(group("x", group("y", group("z", package(line(1, ci=7), line(2, mi=3)))))),
    ],
)
def test_a_line_is_covered_once_however_many_instructions_ran(read, content):
    found = read(content)

    assert (found.formats, found.files[A].lines, found.warnings) == (("jacoco",), {1: 1, 2: 0}, ())


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        ('<report name="app"/>', "no-measured-lines", "neither 0% nor 100%"),
        (document('<sessioninfo id="a"/>', counter("LINE", 0, 0)), "no-measured-lines", "neither 0% nor 100%"),
        ("<report><issue/></report>", "report-unrecognised", "no format"),
        (PLAIN[:-15], "report-malformed", "line 1, column"),
        ('<!DOCTYPE report [<!ENTITY a "b">]>' + PLAIN, "report-malformed", "entity"),
        (document(group("g", line(1, ci=1))), "report-malformed", "belongs to no file"),
        (document(package(counter("INSTRUCTION", 1, 5))), "report-unusable", "debug information"),
        (document(group("g", counter("INSTRUCTION", 1, 5))), "report-unusable", "debug information"),
        (document(package(line(1), line(2, mb=1, cb=1))), "report-unusable", "no `ci` or `mi`"),
        (document(HIT, package(line(1), counter("LINE", 0, 1), file="B.java")), "report-unusable", "no `ci` or `mi`"),
    ],
)
def test_an_unusable_report_is_refused_with_its_cause(read, content, code, words):
    with pytest.raises(CovledgerError) as refusal:
        read(content)

    assert refusal.value.code == code
    assert words in refusal.value.cause


@pytest.mark.parametrize("value", ["", "NaN", "1.5"])
def test_a_bad_line_number_or_count_is_refused_and_quoted(read, value):
    for bad in (line(value, ci=1), line(1, ci=value), line(1, ci=1, mi=value)):
        with pytest.raises(CovledgerError) as refusal:
            read(document(package("\n" + bad)))

        assert all(part in refusal.value.cause for part in (repr(value), "com/acme/A.java", "line 2"))


def test_a_negative_or_wrapped_count_is_neither_hit_nor_miss(read):
    found = read(document(package(line(1, ci=-2), line(2, ci=2**64 - 1), line(3, mi=-1), line(4, ci=1, mb=-1, cb=2))))

    assert found.files[A].lines == {1: UNRELIABLE, 2: UNRELIABLE, 3: UNRELIABLE, 4: 1}
    assert len(found.warnings) == 3


def test_inlined_lines_past_the_end_are_left_out(read):
    found = read(document(package(line(0, ci=1), line(2, ci=1), line(900, mi=1))))

    assert found.files[A].lines == {2: 1}
    assert "not in its file" in found.warnings[0]


def test_a_line_that_ran_in_part_is_covered_and_partial(read):
    file = read(document(package(line(1, mi=2, ci=3), line(2, ci=3, mb=1, cb=3), line(3, mi=1, mb=2)))).files[A]

    assert (file.lines, file.partial, file.branch_counts) == ({1: 1, 2: 1, 3: 0}, {1}, {2: (3, 4), 3: (0, 2)})


def test_kinds_that_the_report_lacks_are_not_measured(read):
    totals = Totals.of(read(PLAIN).files[A])

    assert (totals.total_branches, totals.total_functions, totals.total_regions) == (None, None, None)


def test_a_line_or_file_listed_again_is_covered_if_any_listing_says_so(read):
    first = package(line(1, ci=1), line(1, mi=1), line(2, mi=1), line(3, ci=1, mb=1, cb=1))
    found = read(document(first, package(line(2, ci=1), line(3, ci=1, mb=1, cb=1))))

    assert (found.files[A].lines, found.files[A].branch_counts) == ({1: 1, 2: 1, 3: 2}, {3: (1, 2)})
    assert "lower bound" in found.warnings[0]


@pytest.mark.parametrize("named", ['sourcefilename="A.java"', ""])
def test_methods_of_inner_classes_are_their_files_functions(read, named):
    outer = f'<class name="com/acme/A" {named}>{method("f", 2, 1)}{method("f", 2, 0, "(I)V")}</class>'
    inner = f'<class name="com/acme/A$1" {named}>{method("f", 2, 0)}</class>'
    found = read(document(package(line(2, ci=1), classes=outer + inner)))

    assert sorted((f.name, f.line, f.hits) for f in found.files[A].functions) == [("f", 2, 0), ("f", 2, 0), ("f", 2, 1)]
    assert found.warnings == ()


def test_an_odd_branch_or_method_leaves_the_lines(read):
    classes = f'<class name="com/acme/A">{method("f", "NaN", 1)}</class>'
    found = read(document(package(line(2, ci=1, cb="NaN"), classes=classes)))

    assert (found.files[A].lines, len(found.warnings)) == ({2: 1}, 2)


@pytest.mark.parametrize(
    "content",
    [
        document(package(line(2, ci=1), counter("LINE", 0, 2))),
        document(package(line(2, ci=1), counter("BRANCH", 1, 1))),
        document(HIT, counter("LINE", 5, 1)),
    ],
)
def test_counters_that_disagree_with_the_lines_are_warned_of(read, content):
    found = read(content)

    assert found.files[A].lines == {2: 1}
    assert "stated total disagrees" in found.warnings[0]


def test_a_file_without_debug_information_is_unmeasured_and_an_interface_is_empty(place):
    bare = f'<package name="com/acme"><class name="com/acme/D">{counter("INSTRUCTION", 3, 0)}</class></package>'
    content = document(HIT, package(counter("INSTRUCTION", 3, 0), file="B.java"), package(file="C.java"), bare)
    files, warnings = place([f"com/acme/{name}.java" for name in "ABCD"], content)

    assert files == {"com/acme/A.java": {2: 1}, "com/acme/C.java": {}}
    assert "without debug information" in warnings
    assert "2 cases" in warnings


@pytest.mark.parametrize(
    "head",
    [
        "package com.acme\n",
        '\ufeff/* package other\n */\r\n// note\n@file:JvmName("A(")\n@file:[Suppress("x")]\npackage com.`acme`\n',
    ],
)
def test_a_kotlin_file_is_found_by_its_package_line(place, head):
    sources = {"src/a/A.kt": head + BODY, "src/b/A.kt": "package com.other\n" + BODY, "src/A.kt": BODY}

    assert place(sources, document(package(line(2, ci=1), file="A.kt"))) == ({"src/a/A.kt": {2: 1}}, "")


def test_scala_package_clauses_are_joined(place):
    sources = {"src/A.scala": "package com\npackage acme\n" + BODY}

    assert place(sources, document(package(line(2, ci=1), file="A.scala"))) == ({"src/A.scala": {2: 1}}, "")


def test_a_namesake_in_another_package_is_no_match(place):
    sources = {"src/org/com/acme/A.java": "package org.com.acme;\n" + BODY, "src/A.java": BODY}

    assert place(sources, document(HIT))[0] == {}


def test_the_default_package_is_the_file_that_declares_none(place):
    content = document(package(line(2, ci=1), name=""))

    assert place({A: SOURCE, "src/main/java/A.java": BODY}, content) == ({"src/main/java/A.java": {2: 1}}, "")


def test_another_languages_dotted_package_is_a_folder(place):
    content = document(package(line(2, ci=1), name="src.input", file="check.c"))

    assert place(["src/input/check.c", "src/output/check.c"], content) == ({"src/input/check.c": {2: 1}}, "")


@pytest.mark.parametrize("names", [("core", "web"), (":libs:core", "Web"), ("acme-core", "acme-web")])
def test_groups_keep_two_modules_files_apart_wherever_the_report_lies(place, names):
    content = document(group("all", group(names[0], HIT), group(names[1], MISS)))
    found = place([f"libs/core/{A}", f"web/{A}"], content, at="web/target/jacoco.xml")

    assert found == ({f"libs/core/{A}": {2: 1}, f"web/{A}": {2: 0}}, "")


@pytest.mark.parametrize(
    ("at", "path"),
    [("web/build/reports/r.xml", f"web/{A}"), ("web/r.xml", f"web/{A}"), ("target/r.xml", A), ("ci/r.xml", None)],
)
def test_a_modules_report_is_about_that_module(place, at, path):
    files, _ = place([A, f"web/{A}", f"web/extra/{A}"], document(HIT), at=at)

    assert list(files) == ([path] if path else [])


def test_groups_that_name_no_module_are_left_out_and_the_files_named(place):
    content = document(group("First", HIT), group("Second", MISS))
    files, warnings = place([f"core/{A}", f"web/{A}"], content, at="web/target/jacoco.xml")

    assert files == {}
    assert f"fits core/{A}, web/{A}" in warnings


def test_path_map_places_a_group(place):
    settings = 'path_map = { "First one" = "core/src/main/java", Second = "web/src/main/java" }'
    sources = {f"core/{A}": SOURCE, f"web/{A}": SOURCE, ".covledger.toml": settings}
    found = place(sources, document(group("First one", HIT), group("Second", MISS)))

    assert found == ({f"core/{A}": {2: 1}, f"web/{A}": {2: 0}}, "")


def test_another_modules_generated_twin_does_not_cover_a_file(place):
    files, warnings = place([f"core/{A}"], document(group("web", HIT), group("core", MISS)))

    assert files == {f"core/{A}": {2: 0}}
    assert "group web" in warnings


def test_groups_that_are_suites_are_added_up(read):
    assert read(document(group("unit", MISS), group("integration", HIT))).files[A].lines == {2: 1}


def test_groups_that_list_different_lines_are_not_one_file(read):
    assert read(document(group("x", MISS), group("y", package(line(3, ci=1))))).files == {}


def test_unwanted_files_are_skipped(repo):
    stream = io.BytesIO(document(HIT, package(line(1, ci=1), file="B.java")).encode())
    report = Report("report", stream, SourceTree(repo.path, []), wanted=lambda path: path.endswith("B.java"))

    assert [record.path for record in parse(report)] == ["com/acme/B.java"]


def test_any_coverage_survives_a_round_trip(read):
    @settings(derandomize=True, deadline=None, max_examples=40)
    @given(st.dictionaries(st.integers(1, 40), st.tuples(*[st.integers(0, 3)] * 4), min_size=1), st.integers(0, 3))
    def check(truth, depth):
        content = package(*(line(n, mi=mi, ci=ci, mb=mb, cb=cb) for n, (mi, ci, mb, cb) in truth.items()))
        for level in range(depth):
            content = group(f"level{level}", content)
        file = read(document(content)).files[A]

        assert file.lines == {n: int(ci > 0) for n, (_, ci, _, _) in truth.items()}
        assert set(file.partial) == {n for n, (mi, ci, _, _) in truth.items() if mi and ci}
        assert file.branches_by_line() == {n: (cb, mb + cb) for n, (_, _, mb, cb) in truth.items() if mb + cb}

    check()
