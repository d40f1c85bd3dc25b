import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covledger.api import UNRELIABLE, CovledgerError, Report, SourceTree, Totals
from covledger.testing import FormatContract
from covledger_cobertura._parser import parse

SOURCE = "code\n" * 40


def line(number, hits, more=""):
    return f'<line number="{number}" hits="{hits}" {more}/>'


def branching(number, hits, coverage, mark="true"):
    return line(number, hits, f'branch="{mark}" condition-coverage="{coverage}"')


def method(name, *lines, more=""):
    return f'<method name="{name}" {more}><lines>{"".join(lines)}</lines></method>'


def klass(*lines, methods="", path="a.py"):
    return f'<class name="c" filename="{path}"><methods>{methods}</methods><lines>{"".join(lines)}</lines></class>'


def document(*classes, sources=(), root=""):
    roots = "".join(f"<source>{source}</source>" for source in sources)
    packages = f"<packages><package><classes>{''.join(classes)}</classes></package></packages>"
    return f"<coverage {root}><sources>{roots}</sources>{packages}</coverage>"


@pytest.fixture
def read(make_host, repo):
    repo.commit(dict.fromkeys(["a.py", "one/util.py", "one/only.py", "two/util.py", "two/é &.py"], SOURCE))
    host = make_host(repo)
    return lambda content, **options: host.read(repo.write("report", content), **options)


@pytest.fixture
def refusal(read):
    def refuse(content):
        with pytest.raises(CovledgerError) as caught:
            read(content)
        return caught.value

    return refuse


PLAIN = document(klass(line(1, 2), line(2, 0)))


class TestContract(FormatContract):
    methods = method("f", line(1, 1), more='hits="1"') + method("g", line(2, 1), line(3, 0))
    report = document(
        klass(branching(2, 1, "50% (1/2)"), line(3, 0), methods=methods), sources=["."], root='lines-valid="2"'
    )
    lines = {"a.py": {2: 1, 3: 0}}


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.replace("><", ">\r\n<"),
        ('<?xml version="1.0" encoding="UTF-16"?>' + PLAIN).encode("utf-16"),
        '<?xml version="1.0"?><!-- note --><!DOCTYPE coverage SYSTEM "missing.dtd">' + PLAIN,
        PLAIN.replace("<line ", '<extra/><line colour="red" '),
        *(PLAIN.replace("<class ", f'<class line-rate="{rate}" ') for rate in ("0,75", "8.4E-05", "NaN", "")),
    ],
)
def test_the_spelling_of_a_report_does_not_matter(read, content):
    found = read(content)

    assert (found.formats, found.files["a.py"].lines, found.warnings) == (("cobertura",), {1: 2, 2: 0}, ())


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        ('<coverage clover="3.2.0"><project/></coverage>', "report-unusable", "Clover"),
        ('<coverage generated="1">\n<project timestamp="1"/></coverage>', "report-unusable", "Clover"),
        ('<coverage version="1"><file path="a.py"/></coverage>', "report-unrecognised", "no format"),
        ("<coverage/>", "no-measured-lines", "neither 0% nor 100%"),
        (document(klass()), "no-measured-lines", "neither 0% nor 100%"),
        (PLAIN[:-15], "report-malformed", "line 1, column"),
        ('<!DOCTYPE coverage [<!ENTITY a "b">]>' + PLAIN, "report-malformed", "entity"),
        (document(line(1, 1)), "report-malformed", "belongs to no file"),
        (document(klass(line(1, 1), path="")), "report-malformed", "no filename"),
        (document(klass('<line number="1"/>')), "report-malformed", "'hits' is missing"),
    ],
)
def test_an_unusable_report_is_refused_with_its_cause(refusal, content, code, words):
    error = refusal(content)

    assert error.code == code
    assert words in error.cause


@pytest.mark.parametrize("value", ["", "NaN", "many", "1.5", "1_0", "\u0663"])
def test_a_bad_line_number_or_count_is_refused_and_quoted(refusal, value):
    for bad in (klass(line(1, value)), klass(line(value, 1)), klass(methods=method("f", line(1, value)))):
        error = refusal(document("\n" + bad))

        assert error.code == "report-malformed"
        assert all(part in error.cause for part in (repr(value), "a.py", "line 2"))


def test_counts_are_read_exactly(read):
    found = read(document(klass(line(1, "3.0"), line(2, "1.5e+20"), line(3, 2**63 + 1))))

    assert found.files["a.py"].lines == {1: 3, 2: 15 * 10**19, 3: 2**63 + 1}


def test_a_negative_or_wrapped_count_is_no_miss_and_cancels_no_hit(read):
    found = read(document(klass(line(1, -3), line(2, 2**64 - 1), line(3, -3), line(3, 3))))

    assert found.files["a.py"].lines == {1: UNRELIABLE, 2: UNRELIABLE, 3: 3}
    assert len(found.warnings) == 2


def test_lines_outside_the_file_are_left_out_with_a_warning(read):
    found = read(document(klass(line(0, 1), line(1, 1), line(900, 1))))

    assert found.files["a.py"].lines == {1: 1}
    assert "not in its file" in found.warnings[0]


def test_a_line_listed_again_is_covered_if_any_listing_says_so(read):
    outer = klass(line(1, 2), line(1, 0), branching(2, 1, "50% (1/2)"))
    found = read(document(outer, klass(line(3, 0), path="one/only.py"), klass(line(1, 0), branching(2, 1, "(1/2)"))))

    assert found.files["a.py"].lines == {1: 2, 2: 2}
    assert found.files["a.py"].branch_counts == {2: (1, 2)}
    assert "lower bound" in found.warnings[0]


def test_a_methods_copy_of_a_line_is_not_counted_twice(read):
    copied = [line(1, 3), branching(2, 3, "50% (1/2)")]
    found = read(document(klass(*copied, line(4, 0), methods=method("f", *copied, line(3, 0), line(4, 1)))))

    assert found.files["a.py"].lines == {1: 3, 2: 3, 3: 0, 4: 1}
    assert (found.files["a.py"].branch_counts, found.warnings) == ({2: (1, 2)}, ())


def test_lines_only_under_methods_are_read(read):
    methods = method("f", branching(1, 1, "50% (1/2)"), more='hits="1"') + method("g", line(5, 0))
    file = read(document(f'<class filename="a.py"><methods>{methods}</methods></class>')).files["a.py"]

    assert (file.lines, file.branch_counts) == ({1: 1, 5: 0}, {1: (1, 2)})


def test_an_istanbul_declaration_is_a_function_and_no_line(read):
    methods = method("f", line(1, 2), more='hits="2"') + method("g", line(3, 0), more='hits="0"')
    file = read(document(klass(line(2, 2), line(3, 1), methods=methods))).files["a.py"]

    assert file.lines == {2: 2, 3: 1}
    assert [(f.name, f.line, f.hits, f.end_line) for f in file.functions] == [("f", 1, 2, None), ("g", 3, 0, None)]


def test_a_function_spans_its_lines_unless_it_is_a_constructor(read):
    methods = method("f", line(4, 0), line(3, 2)) + method(".ctor", line(1, 0), line(9, 1)) + method("abstract")
    functions = read(document(klass(methods=methods))).files["a.py"].functions

    assert [(f.name, f.line, f.hits, f.end_line) for f in functions] == [(".ctor", 1, 1, None), ("f", 3, 2, 4)]


def test_methods_that_share_a_line_stay_apart(read):
    named = [("f", "(I)V"), ("f", "()V"), ("g", "()V")]
    methods = "".join(method(name, line(1, 1), more=f'signature="{signature}"') for name, signature in named)

    assert len(read(document(klass(line(1, 1), methods=methods))).files["a.py"].functions) == 3


def test_an_odd_function_record_leaves_the_lines(read):
    found = read(document(klass(line(2, 1), methods=method("f", line(1, "NaN"), more='hits="NaN"'))))

    assert (found.files["a.py"].lines, found.files["a.py"].functions) == ({2: 1}, None)
    assert "f of a.py" in found.warnings[0]


def test_kinds_that_the_report_lacks_are_not_measured(read):
    totals = Totals.of(read(document(klass(line(1, 1, 'branch="false"'), methods=method("f")))).files["a.py"])

    assert (totals.total_branches, totals.total_functions, totals.total_regions) == (None, None, None)


def test_branches_come_from_the_fraction_whatever_the_case(read):
    lines = branching(1, 1, "66,67% (2/3)", "True"), branching(2, 1, "0% ( 0 / 2 )"), branching(3, 1, "100%", "False")
    found = read(document(klass(*lines)))

    assert (found.files["a.py"].branch_counts, found.warnings) == ({1: (2, 3), 2: (0, 2)}, ())


@pytest.mark.parametrize("odd", [line(1, 1, 'branch="true"'), *(branching(1, 1, c) for c in ("50%", "(x/2)", "(3/2)"))])
def test_branches_with_no_usable_fraction_are_unknown(read, odd):
    found = read(document(klass(odd)))

    assert found.files["a.py"].lines == {1: 1}
    assert not found.files["a.py"].branches_by_line()
    assert "a.py:1" in found.warnings[0]


@pytest.mark.parametrize("root", ['lines-valid="9"', 'lines-valid="2" lines-covered="2"', 'lines-covered="NaN"'])
def test_totals_that_disagree_with_the_records_are_warned_of(read, root):
    found = read(document(klass(line(1, 1), line(2, 0)), root=root))

    assert found.files["a.py"].lines == {1: 1, 2: 0}
    assert "stated total disagrees" in found.warnings[0]


@pytest.mark.parametrize(("valid", "covered"), [(2, 1), (3, 2)])
def test_totals_may_count_a_shared_line_once_or_for_each_class(read, valid, covered):
    classes = klass(line(1, 1), line(2, 0), methods=method("f", line(1, 1))), klass(line(1, 1))

    assert read(document(*classes, root=f'lines-valid="{valid}" lines-covered="{covered}"')).warnings == ()


@pytest.mark.parametrize(
    ("sources", "name", "path"),
    [
        ([], "one/util.py", "one/util.py"),
        ([""], "a.py", "a.py"),
        (["\n  two\n"], "util.py", "two/util.py"),
        (["one", "two"], "é &amp;.py", "two/é &.py"),
        (["/ci/app/one"], "util.py", "one/util.py"),
        (["C:\\"], "ci\\app\\two\\util.py", "two/util.py"),
        (["one"], "/ci/app/two/util.py", "two/util.py"),
    ],
)
def test_a_file_is_found_under_any_source(read, sources, name, path):
    assert list(read(document(klass(line(1, 1), path=name), sources=sources)).files) == [path]


def test_a_file_under_two_sources_is_a_collision(read):
    classes = klass(line(1, 1), path="util.py"), klass(line(1, 1), path="only.py")
    found = read(document(*classes, sources=["/ci/one", "/ci/two"]))

    assert list(found.files) == ["one/only.py"]
    assert "one/util.py, two/util.py" in found.warnings[0]


@pytest.mark.parametrize("between", ["", "\r\n\t"])
@pytest.mark.parametrize("repeats", [[], [line(1, 1), branching(2, 3, "100% (2/2)")]])
def test_lines_are_read_in_runs_with_the_same_counts_and_error_places(read, refusal, between, repeats):
    branches = [branching(2, 0, "0% (0/2)"), branching(3, 7, "33% (1/3)"), branching(5, 1, "100% (0/0)")]
    runs = document(klass(between.join([line(1, 1), *branches, line(4, 10), *repeats]), between, "LAST"))
    # Single quotes make the same elements, which are then read one by one.
    singly = runs.replace('"', "'")

    found = read(runs.replace("LAST", ""))

    assert found == read(singly.replace("LAST", ""))
    assert found.files["a.py"].branch_counts == {2: (2 if repeats else 0, 2), 3: (1, 3)}
    assert len({str(refusal(text.replace("LAST", line(9, "x")))) for text in (runs, singly)}) == 1


def test_a_large_report_streams_and_skips_unwanted_files(repo):
    classes = [klass(*(line(n, 1) for n in range(1, 200)), path=f"f{index}.py") for index in range(200)]
    stream = io.BytesIO(document(*classes, sources=["src"]).encode())
    records = parse(
        Report("report", stream, SourceTree(repo.path, []), wanted=lambda path: path in ("f1.py", "f199.py"))
    )

    assert next(records).path == "f1.py"
    assert stream.tell() < len(stream.getvalue())
    assert [(record.path, record.roots) for record in records] == [("f199.py", ("src",))]


def test_any_coverage_survives_a_round_trip(read):
    fractions = st.integers(1, 9).flatmap(lambda total: st.tuples(st.integers(0, total), st.just(total)))
    entries = st.tuples(st.integers(0, 2**63), st.none() | fractions)

    @settings(derandomize=True, deadline=None, max_examples=40)
    @given(st.dictionaries(st.integers(1, 40), entries, min_size=1), st.booleans(), st.integers(0, 40))
    def check(truth, in_class, copied):
        lines = [branching(n, hits, "({}/{})".format(*f)) if f else line(n, hits) for n, (hits, f) in truth.items()]
        body = klass(*lines, methods=method("f", *lines[:copied])) if in_class else klass(methods=method("f", *lines))
        found = read(document(body, root=f'lines-valid="{len(truth)}"'))

        assert found.files["a.py"].lines == {n: hits for n, (hits, _) in truth.items()}
        assert found.files["a.py"].branches_by_line() == {n: f for n, (_, f) in truth.items() if f}
        assert found.warnings == ()

    check()
