"""Clover as each of its writers spells it. tests/e2e/test_corpus.py has Jest's and gcovr's real reports."""

import pytest

from covledger.api import UNRELIABLE, CovledgerError, Totals
from covledger.testing import FormatContract


def line(num, type="stmt", **more):
    return f'<line num="{num}" type="{type}" ' + " ".join(f'{name}="{value}"' for name, value in more.items()) + "/>"


def metrics(**counts):
    return "<metrics " + " ".join(f'{name}="{value}"' for name, value in counts.items()) + "/>"


def file(*parts, names='name="A.php" path="/ci/app/src/A.php"'):
    return f"<file {names}>\n{''.join(parts)}</file>"


def document(*parts, after=""):
    return f'<?xml version="1.0"?>\n<coverage generated="1"><project>{"".join(parts)}</project>{after}</coverage>\n'


@pytest.fixture
def read(make_host, repo):
    repo.commit(dict.fromkeys(["src/A.php", "src/shop/A.java", "src/tax/A.java"], "code\n" * 40))
    host = make_host(repo)
    return lambda *texts: host.read(*(repo.write(f"report{n}", text) for n, text in enumerate(texts)))


class TestContract(FormatContract):
    report = document(
        metrics(files=1),
        file(
            metrics(statements=3, conditionals=5, methods=1, coveredmethods=1),
            line(1, "method", name="f", count=2),
            line(2, count=2),
            line(2, "cond", truecount=2, falsecount=0),
            line(3, "cond", count=1, truecount=1, falsecount=2),
            line(4, count=0),
        ),
    )
    lines = {"src/A.php": {2: 2, 3: 1, 4: 0}}


def test_openclover_counts_each_side_of_a_condition_and_each_statement_of_a_line(read):
    source = file(
        line(2, "method", signature="price(int) : int", count=1),
        *(line(3, count=1), line(3, "cond", truecount=0, falsecount=7), line(3, count=0)),
        *(line(4, count=1), line(5, "cond", truecount=1, falsecount=1), line(5, "cond", truecount=0, falsecount=0)),
        names='name="A.java"',
    )
    tests = f"<testproject>{file(line(1, count=1))}</testproject>"

    found = read(document(f'<package name="shop">{source}</package>', after=tests))

    [(path, java)] = found.files.items()
    assert (path, java.lines, set(java.partial)) == ("src/shop/A.java", {3: 1, 4: 1, 5: 2}, {3, 5})
    assert (java.branches_by_line(), found.warnings) == ({3: (1, 2), 5: (2, 4)}, ())
    assert [(each.name, each.line, each.hits) for each in java.functions] == [("price", 2, 1)]


def test_a_phpunit_method_is_a_line_only_if_it_hides_its_statement(read):
    found = read(
        document(
            file(
                f'<class name="A">{metrics(statements=9)}</class>',
                *(line(2, "method", name="long", count=1), line(4, count=1), line(7, "method", name="short", count=0)),
                metrics(statements=2, conditionals=4, coveredconditionals=1),
                names='name="/ci/app/src/A.php"',
            )
        )
    )

    php = found.files["src/A.php"]
    assert (php.lines, Totals.of(php).total_branches) == ({4: 1, 7: 0}, None)
    assert ["4 stated, 0 listed" in warning for warning in found.warnings] == [True]


def test_shards_with_only_a_number_of_functions_keep_the_best_figure(read):
    shards = (document(file(metrics(methods=3, coveredmethods=ran), line(1, count=1))) for ran in (2, 1))

    totals = Totals.of(read(*shards).files["src/A.php"])

    assert (totals.covered_functions, totals.total_functions) == (2, 3)


def test_counts_are_exact_and_a_negative_is_neither_hit_nor_miss(read):
    counts = [(1, "1.5e+20"), (2, -4), (2, 0), (3, 2**64 - 1), (3, 5)]

    found = read(document(file(*(line(number, count=count) for number, count in counts))))

    assert found.files["src/A.php"].lines == {1: 15 * 10**19, 2: UNRELIABLE, 3: 5}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (document(file(line(1, count=1), line(2, "cond", count=1, truecount="x", falsecount=1))), "unreadable branch"),
        (document(file(line(1, count=1), line(2, "method", name="f"))), "unreadable branch or function"),
        (document(file(metrics(statements=5), line(1, count=1))), "5 stated, 1 listed"),
        (document(metrics(files=2), file(line(1, count=1))), "fewer files"),
    ],
)
def test_an_odd_record_or_total_warns_and_keeps_the_lines(read, content, words):
    found = read(content)

    assert (found.files["src/A.php"].lines[1], words in found.warnings[0]) == (1, True)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (document(file(line(1, count=""))), r"line 3, column \d+: '' is not a whole number.*src/A.php"),
        (document(file(line(1))), "'count' is missing"),
        (document(line(1, count=1)), "belongs to no file"),
        (document(file(names="")), "no path and no name"),
        (document(file(line(1, count=1)))[:-20], "cut off"),
        (document(file(metrics(statements=0))), "No measured lines"),
    ],
)
def test_an_unusable_report_is_refused_with_its_cause(read, content, words):
    with pytest.raises(CovledgerError, match=words):
        read(content)
