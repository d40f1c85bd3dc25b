"""Thin runs, from small made-up runs and real diffs."""

import pytest

from covledger.api import Revision
from covledger_checks_api import counted_ids, shortfall
from covledger_verify.ledger.evidence import KnownTest
from covledger_verify.thin.search import Layout, Readers, Thin, Thinning, find_thin

CART = """\
def total(prices):
    if not prices:
        raise ValueError("empty cart")
    return sum(prices)


def tax(amount):
    return amount // 5
"""
NO_TAX = CART.partition("\n\n\n")[0] + "\n"
HEAD = "import pytest\nfrom cart import tax, total\n"
TOTAL = "def test_total():\n    assert total([1, 2]) == 3\n"
EMPTY = 'def test_empty():\n    with pytest.raises(ValueError, match="empty cart"):\n        total([])\n'
TAX = "def test_tax():\n    assert tax(100) == 20\n"
PYTHON = {"cart.py": CART, "test_cart.py": HEAD + TOTAL + EMPTY + TAX}
RAN = {"test_total": [2, 4], "test_empty": [2, 3], "test_tax": [8]}

SCRIPT = "export function total(prices) {\n  return prices.length;\n}\n\nexport function tax(n) {\n  return n / 5;\n}\n"
SPEC = """\
import { tax, total } from './cart';
describe('cart', () => {
  it('adds', () => { expect(total([1, 2])).toBe(3); expect(`a${`)`}`).toMatch(/[)']/); });
  it('taxes', () => { expect(tax(100)).toBe(20); });
});
"""
JAVASCRIPT = {"cart.js": SCRIPT, "cart.test.js": SPEC}


class Run:
    """Each name maps to the lines of the cart that it ran, or to its outcome."""

    def __init__(self, tests, file="test_cart.py"):
        self._lines = {}
        for name, did in tests.items():
            name = name if ".py" in name or ".js::" in name or name.startswith("test_cart.") else f"{file}::{name}"
            path = "test_cart.py" if name.startswith("test_cart.") and "::" not in name else name.partition("::")[0]
            test = KnownTest(name, "suite", path, did if isinstance(did, str) else "passed", ".py" in path)
            self._lines[test] = {} if isinstance(did, str) else {"cart" + file[-3:]: did, path: [1]}

    def tests(self):
        return self._lines.keys()

    def lines(self, test):
        return self._lines[test]


def without(tests, *names):
    return {name: did for name, did in tests.items() if name not in names}


def states(found):
    return {each.id.partition("::")[2] or each.id: each.state for each in found.thin}


@pytest.fixture
def thinning(make_host, repo):
    def find(before, edits, base=None, now=None, file="test_cart.py"):
        commit = repo.commit(before)
        for name, text in edits.items():
            (repo.path / name).unlink() if text is None else repo.write(name, text)
        context = make_host(repo, []).context()
        checkout, after = context.checkout, before | edits
        changes = checkout.diff(Revision(commit), checkout.working_revision())
        runs = (None if tests is None else Run(tests, file) for tests in (base, now))
        layout = Layout(
            [path for path in after if after[path] is not None], edits, lambda path: path.startswith("other/")
        )
        return find_thin(Readers(context, {}), layout, *runs, changes, reader(before), reader(after))

    def reader(files):
        return lambda path: None if files.get(path) is None else files[path].encode()

    return find


both_ways = pytest.mark.parametrize("base", [RAN, None], ids=["measured", "diff"])


def test_the_service_counts_an_id_once_and_lets_no_other_make_up_for_it():
    counting = {"SUCCESS", "FAILURE"}
    expected = counted_ids([("a", "SUCCESS"), ("b", "FAILURE"), ("c", "SUCCESS"), ("d", "INFO")], counting)

    found = shortfall(expected, [("a", "SUCCESS"), ("a", "INFO"), ("b", "SKIPPED"), ("z", "SUCCESS")], counting)

    assert (found.met, found.expected, found.missing, found.unexpected) == (1, 3, {"b": "SKIPPED", "c": None}, ("z",))


def test_no_file_is_read_when_no_test_is_missing(make_host, repo):
    run = Run({f"test_{number}": [2] for number in range(1000)})

    readers = Readers(make_host(repo, []).context(), {})

    assert find_thin(readers, Layout([], [], pytest.fail), run, run, [], pytest.fail, pytest.fail) == Thinning()


def test_a_test_that_stops_checking_is_thin_with_its_place(thinning):
    found = thinning(PYTHON, {}, RAN, {"test_total": "skipped", "test_empty": "deselected", "test_tax": "xfailed"})

    assert found.thin == (
        Thin("test_cart.py::test_empty", "deselected", "test_cart.py:5"),
        Thin("test_cart.py::test_tax", "skipped", "test_cart.py:8"),
        Thin("test_cart.py::test_total", "skipped", "test_cart.py:3"),
    )


def test_what_checked_nothing_at_the_base_is_not_thin(thinning):
    base = {"test_total": "xfailed", "test_tax": "skipped"}

    assert thinning(PYTHON, {}, base, {"test_total": "xfailed"}) == Thinning()


@pytest.mark.parametrize(
    ("base", "now", "expected"),
    [
        (RAN, {"test_cart.py": "error"}, set()),
        ({"test_cart.py": "error"}, RAN, set()),
        (RAN, {"test_cart.py": "skipped"}, {"skipped"}),
        (RAN, {}, {"deselected"}),
    ],
)
def test_a_whole_file_that_fails_skips_or_is_left_out(thinning, base, now, expected):
    assert set(states(thinning(PYTHON, {}, base, now)).values()) == expected


@both_ways
@pytest.mark.parametrize(
    ("edits", "name"),
    [
        ({"test_cart.py": HEAD + TOTAL + EMPTY + TAX.replace("test_tax", "test_vat")}, "test_cart.py::test_vat"),
        ({"test_cart.py": HEAD + TOTAL + EMPTY, "test_vat.py": HEAD + TAX}, "test_vat.py::test_tax"),
        (
            {"test_cart.py": HEAD + TOTAL + EMPTY + "class TestVat:\n  def test_it(self): assert tax(100) == 20\n"},
            "test_cart.py::TestVat::test_it",
        ),
        (
            {"test_cart.py": HEAD + TOTAL + EMPTY + TAX.replace("_tax", "_more") + "    assert tax(0) == 0\n"},
            "test_cart.py::test_more",
        ),
        (
            {"cart.py": CART.replace("tax", "vat"), "test_cart.py": PYTHON["test_cart.py"].replace("tax", "vat")},
            "test_cart.py::test_vat",
        ),
    ],
    ids=["function", "move", "class", "extended", "with its code"],
)
def test_a_rename_is_not_thin(thinning, base, edits, name):
    found = thinning(PYTHON, edits, base, without(RAN, "test_tax") | {name: [8]})

    assert found == Thinning(renamed=(("test_cart.py::test_tax", name),))


@both_ways
def test_a_renamed_file_keeps_its_tests_unless_one_is_skipped_on_the_way(thinning, base):
    edits = {"test_cart.py": None, "test_shop.py": HEAD + TOTAL + EMPTY + "@pytest.mark.skip\n" + TAX}
    now = {f"test_shop.py::{name}": did for name, did in (RAN | {"test_tax": "skipped"}).items()}

    found = thinning(PYTHON, edits, base, now)

    assert (found.thin, len(found.renamed)) == ((Thin("test_shop.py::test_tax", "skipped", "test_shop.py:9"),), 3)


@both_ways
@pytest.mark.parametrize(("body", "ran"), [("total([100]) == 100", [2, 4]), ("tax(0) == 0", [8])])
def test_another_test_does_not_make_up_for_a_deleted_one(thinning, base, body, ran):
    edits = {"test_cart.py": f"{HEAD}{TOTAL}{EMPTY}def test_new():\n    assert {body}\n"}

    found = thinning(PYTHON, edits, base, without(RAN, "test_tax") | {"test_new": ran})

    assert found == Thinning((Thin("test_cart.py::test_tax", "gone", "test_cart.py"),))


def test_one_new_test_stands_in_for_one_of_two_equal_ones(thinning):
    before = PYTHON | {"test_cart.py": HEAD + TAX + TAX.replace("test_tax", "test_twin")}
    edits = {"test_cart.py": HEAD + TAX.replace("test_tax", "test_vat")}

    found = thinning(before, edits, {"test_tax": [8], "test_twin": [8]}, {"test_vat": [8]})

    assert (len(found.renamed), list(states(found).values())) == (1, ["gone"])


def cases(values):
    return {"test_cart.py": f"{HEAD}@pytest.mark.parametrize('n', {values})\ndef test_n(n):\n    total([1] * n)\n"}


@pytest.mark.parametrize(
    ("values", "now", "thin"),
    [
        ([0, 7], {"test_n[0]": [2, 3], "test_n[7]": [2, 4]}, {}),
        ([1], {"test_n[1]": [2, 4]}, {"test_n[0]": "gone"}),
        ([7, 1], {"test_n[7]": [2, 4], "test_n[1]": [2, 4]}, {"test_n[0]": "gone"}),
    ],
    ids=["changed", "dropped", "swapped for one that reaches less"],
)
def test_parameters(thinning, values, now, thin):
    base = {"test_n[0]": [2, 3], "test_n[1]": [2, 4]}

    assert states(thinning(PYTHON | cases([0, 1]), cases(values), base, now)) == thin


def test_the_diff_shows_a_dropped_parameter(thinning):
    assert states(thinning(PYTHON | cases([0, 1, 2]), cases([1, 2]))) == {"test_n[0]": "gone"}


@both_ways
@pytest.mark.parametrize(
    ("cart", "tests", "name"),
    [
        (NO_TAX, HEAD.replace("tax, ", "") + TOTAL + EMPTY, "test_tax"),
        (
            NO_TAX + "\n\ndef ship(weight):\n    return 4 + weight\n",
            HEAD.replace("tax, ", "") + TOTAL + EMPTY,
            "test_tax",
        ),
        (
            CART.replace('    if not prices:\n        raise ValueError("empty cart")\n', ""),
            HEAD + TOTAL + TAX,
            "test_empty",
        ),
    ],
    ids=["function", "replaced by another", "branch"],
)
def test_a_test_deleted_with_its_code_is_not_thin(thinning, base, cart, tests, name):
    found = thinning(PYTHON, {"cart.py": cart, "test_cart.py": tests}, base, without(RAN, name))

    assert found == Thinning(removed_with_code=(f"test_cart.py::{name}",))


@both_ways
@pytest.mark.parametrize(
    "edits",
    [
        {"cart.py": CART.replace("amount // 5", "round(amount * 0.3)")},
        {"cart.py": CART.replace("def tax", "def vat")},
        {"cart.py": NO_TAX, "duty.py": "def tax(value):\n    return value // 4\n"},
        {"cart.py": CART.replace("    return sum(prices)\n", "")},
    ],
    ids=["edited", "renamed", "moved", "other code deleted"],
)
def test_a_test_deleted_while_its_code_lives_on_is_thin(thinning, base, edits):
    tests = {"test_cart.py": HEAD.replace("tax, ", "") + TOTAL + EMPTY}

    assert states(thinning(PYTHON, edits | tests, base, without(RAN, "test_tax"))) == {"test_tax": "gone"}


def test_deleting_a_line_that_other_tests_ran_too_excuses_nothing(thinning):
    before = PYTHON | {"cart.py": CART.replace("    if not", "    print(prices)\n    if not")}
    base = {"test_total": [2, 3, 5], "test_empty": [2, 3, 4]}

    found = thinning(before, {"cart.py": CART, "test_cart.py": HEAD + TOTAL + TAX}, base, {"test_total": [2, 4]})

    assert states(found) == {"test_empty": "gone"}


@pytest.mark.parametrize(
    ("text", "state"),
    [
        ("@pytest.mark.skip(reason='later')\n" + TAX, "skipped"),
        ("@pytest.mark.xfail\n" + TAX, "skipped"),
        ("slow = pytest.mark.skipif(SLOW, reason='')\n@slow\n" + TAX, "skipped"),
        ("pytestmark = [pytest.mark.skip]\n" + TAX, "skipped"),
        ("pytest.importorskip('absent')\n" + TAX, "skipped"),
        (TAX.replace("    assert", "    pytest.skip('later')\n    assert"), "skipped"),
        (TAX.replace("test_tax", "_test_tax"), "gone"),
        ("__test__ = False\n" + TAX, "gone"),
        ("@pytest.mark.slow\n" + TAX, None),
        ("# pytest.skip()\n" + TAX, None),
        ("def broken(:\n", None),
    ],
)
def test_what_the_diff_shows_of_pytest(thinning, text, state):
    found = thinning(PYTHON | {"test_cart.py": HEAD + TAX}, {"test_cart.py": HEAD + text})

    assert states(found).get("test_tax") == state


def test_a_condition_that_does_not_hold_skips_nothing(thinning):
    edits = {"test_cart.py": HEAD + TOTAL + EMPTY + "@pytest.mark.skipif(WINDOWS, reason='')\n" + TAX}

    assert thinning(PYTHON, edits, None, RAN) == Thinning()


def test_ids_follow_the_present_run(thinning):
    head = "import unittest\nclass Cart(unittest.TestCase):\n"
    first, second = "  def test_a(self): total([1])\n", "  def test_b(self): tax(5)\n"
    edits = {"test_cart.py": head + "  @unittest.skip('later')\n" + first}

    found = thinning({"test_cart.py": head + first + second}, edits, None, {"test_cart.Cart.test_a": "skipped"})

    assert states(found) == {"test_cart.Cart.test_a": "skipped", "test_cart.Cart.test_b": "gone"}


@pytest.mark.parametrize(
    ("old", "new", "thin"),
    [
        ("it('taxes'", "it.skip('taxes'", ["cart taxes"]),
        ("it('taxes'", "xit('taxes'", ["cart taxes"]),
        ("it('taxes'", "it.failing('taxes'", ["cart taxes"]),
        ("it('taxes'", "it('taxes', { skip: true }", ["cart taxes"]),
        ("it('taxes', () => { expect(tax(100)).toBe(20); })", "it.todo('taxes')", ["cart taxes"]),
        ("it('adds'", "it.only('adds'", ["cart taxes"]),
        ("describe(", "describe.skip(", ["cart adds", "cart taxes"]),
        ("describe(", "describe.only(", []),
        ("describe('cart'", "describe('basket'", []),
        ("  it('taxes'", "  // it.skip('x')\n  it('taxes'", []),
    ],
)
def test_what_the_diff_shows_of_javascript(thinning, old, new, thin):
    found = thinning(JAVASCRIPT, {"cart.test.js": SPEC.replace(old, new)})

    assert states(found) == dict.fromkeys(thin, "skipped")


@pytest.mark.parametrize("measured", [True, False])
@pytest.mark.parametrize(
    ("edits", "now", "thin"),
    [
        ({"cart.test.js": SPEC.replace("'taxes'", "'adds tax'")}, ["cart adds tax"], {}),
        ({"cart.test.js": SPEC.replace("it('taxes'", "it.failing('taxes'")}, ["cart taxes"], {"cart taxes": "skipped"}),
        ({"cart.test.js": SPEC.replace("  it('taxes'", "//")}, [], {"cart taxes": "gone"}),
        ({"cart.test.js": SPEC.replace("  it('taxes'", "// ").replace("tax, ", ""), "cart.js": SCRIPT[:59]}, [], {}),
        (
            {"cart.test.js": SPEC.replace("  it('taxes'", "// "), "cart.js": SCRIPT[59:]},
            [],
            {"cart taxes": "gone"},
        ),
    ],
    ids=["renamed", "failing", "deleted", "with its code", "with other code of the file"],
)
def test_javascript_is_judged_by_the_names_in_a_test(thinning, measured, edits, now, thin):
    base = {"cart adds": [2, 6], "cart taxes": [2, 6]} if measured else None

    found = thinning(JAVASCRIPT, edits, base, {name: [2] for name in ["cart adds", *now]}, "cart.test.js")

    assert states(found) == thin


def test_the_rows_of_a_javascript_table_are_its_cases(thinning):
    spec = "test.each([1, 2, 3])('taxes %i', (n) => { expect(tax(n)).toBe(n / 5); });\n"
    edits = {"cart.test.js": spec.replace("1, 2, 3", "1, 3").replace("taxes", "vat on")}
    base, now = {f"taxes {n}": [6] for n in (1, 2, 3)}, {f"vat on {n}": [6] for n in (1, 3)}

    assert states(thinning({"cart.test.js": spec}, edits, base, now, "cart.test.js")) == {"taxes 2": "gone"}


NEW = "def test_new():\n    assert total([5]) == 5\n"
TESTS = PYTHON["test_cart.py"]
SLOW = "@pytest.mark.slow\n"


@both_ways
@pytest.mark.parametrize(
    ("edits", "now", "thin"),
    [
        ({"test_cart.py": TESTS + NEW}, {"test_new": [2]}, {}),
        ({"test_cart.py": TESTS + NEW}, {"test_new": "skipped"}, {"test_new": "skipped"}),
        ({"test_cart.py": TESTS + NEW}, {"test_new": "deselected"}, {"test_new": "deselected"}),
        ({"test_cart.py": TESTS + NEW}, {"test_new[0]": "skipped", "test_new[1]": [2]}, {}),
        ({"test_new.py": HEAD + NEW}, {"test_new.py": "skipped"}, {"test_new": "skipped"}),
        ({"test_new.py": HEAD + NEW}, {}, {"test_new": "uncollected"}),
        (
            {"test_cart.py": TESTS + "class CartTests:\n  def test_it(self): ..."},
            {},
            {"CartTests::test_it": "uncollected"},
        ),
        ({"test_cart.py": TESTS + NEW.replace("_new", "_tax")}, {}, {"test_tax": "shadowed"}),
        ({"test_cart.py": NEW.replace("_new", "_tax") + TESTS}, {}, {"test_tax": "shadowed"}),
        ({"test_cart.py": TESTS + "if A:\n  def test_new(): 1\nelse:\n  def test_new(): 2\n"}, {"test_new": [2]}, {}),
        ({"test_cart.py": TESTS + "@pytest.fixture\n" + NEW + "def helper(): ..."}, {}, {}),
        ({"test_cart.py": TESTS + "class FakeStore:\n  def test_connection(self): ..."}, {}, {}),
        ({"test_cart.py": TESTS + "class TestAny(ABC):\n  def test_it(self): ..."}, {}, {}),
        ({"test_new.py": "class StoreTests:\n  def test_it(self): ..."}, {"TestDisk::test_it": [2]}, {}),
        ({"other/test_new.py": NEW, "fixtures/test_new.py": NEW, "examples/test_new.py": NEW}, {}, {}),
    ],
)
def test_every_new_test_must_run(thinning, base, edits, now, thin):
    assert states(thinning(PYTHON, edits, base, RAN | now)) == thin


@pytest.mark.parametrize(
    ("edits", "now", "thin"),
    [
        ({"test_new.py": SLOW + NEW}, {"test_new.py::test_new": "deselected"}, {}),
        ({"test_new.py": SLOW + NEW}, {"test_new.py::test_new": "skipped"}, {"test_new": "skipped"}),
        (
            {"test_new.py": SLOW + NEW, "pytest.ini": "[pytest]\naddopts = -m 'not slow' -k 'not test_new'\n"},
            {"test_new.py::test_new": "deselected"},
            {"test_new": "deselected"},
        ),
        ({"live/test_new.py": NEW}, {}, {}),
        ({"live/test_pay.py": TAX + NEW}, {}, {}),
        ({"unit/test_new.py": NEW}, {}, {"test_new": "uncollected"}),
    ],
)
def test_a_new_test_may_be_left_out_as_its_like_are(thinning, edits, now, thin):
    before = PYTHON | {"test_slow.py": SLOW + TAX, "live/test_pay.py": TAX}

    assert states(thinning(before, edits, None, RAN | {"test_slow.py::test_tax": "deselected"} | now)) == thin


def test_a_new_case_is_thin_only_if_its_test_runs(thinning):
    skipped, marked = {"test_n[0]": "skipped"}, cases("[0, pytest.param(1, marks=pytest.mark.skip)]")
    now = {"test_n[1]": "skipped"}

    assert states(thinning(PYTHON | cases([0]), cases([0, 1]), skipped, skipped | now)) == {}
    assert states(thinning(cases([0]), marked, {"test_n[0]": [2]}, {"test_n[0]": [2]} | now)) == {
        "test_n[1]": "skipped"
    }


@pytest.mark.parametrize(
    ("edits", "now", "thin"),
    [
        ({"cart.test.js": SPEC + "it.skip('new', () => f());"}, {"new": "skipped"}, {"new": "skipped"}),
        ({"cart.test.js": SPEC + "it.todo('new');"}, {"new": "skipped"}, {}),
        ({"cart.test.js": SPEC + "it.skip('new', f); it('new', g);"}, {"new": [2]}, {"new": "skipped"}),
        ({"cart.test.js": SPEC + "function shared() { it('new', f); }"}, {}, {}),
        ({"new.spec.js": "it('new', () => f());"}, {}, {"new": "uncollected"}),
        ({"new.spec.js": "import { test } from '@playwright/test';\ntest('new', () => f());"}, {}, {}),
        ({"new.test-d.ts": "test('new', () => expectTypeOf(f));"}, {}, {}),
    ],
)
def test_every_new_javascript_test_must_run(thinning, edits, now, thin):
    found = thinning(JAVASCRIPT, edits, None, {"cart adds": [2], "cart taxes": [6]} | now, "cart.test.js")

    assert states(found) == thin


@pytest.mark.parametrize(
    ("text", "now", "thin"),
    [
        ('func TestTax(t *testing.T) {\n\tt.Skip("later")\n\tTax(1)\n}', None, {"TestTax": "skipped"}),
        ("func TestTax(t *testing.T) {\n\tif short { t.SkipNow() }\n\tTax(1)\n}", {"TestTax": []}, {}),
        ("func testTax(t *testing.T) { Tax(1) }", None, {"TestTax": "gone"}),
        ("func TestVat(t *testing.T) { Tax(1) }\nfunc TestMain(m *testing.M) {}", {"TestVat": []}, {}),
        (
            "func TestTax(t *testing.T) { Tax(1) }\nfunc TestNew(t *testing.T) { t.Skipf(a) }",
            None,
            {"TestNew": "skipped"},
        ),
    ],
)
def test_what_the_diff_shows_of_go(thinning, text, now, thin):
    before = {"cart_test.go": "package cart\nfunc TestTax(t *testing.T) { Tax(1) }\n"}

    assert states(thinning(before, {"cart_test.go": f"package cart\n{text}\n"}, None, now, "cart_test.go")) == thin


def test_two_runs_are_compared_in_a_language_that_tells_nothing(thinning):
    base, now = {"adds": [], "taxes": [], "ships": []}, {"adds": [], "taxes": "skipped", "new": "skipped"}

    found = thinning({"cart_test.lua": "a()\n"}, {"cart_test.lua": "b()\n"}, base, now, "cart_test.lua")

    assert states(found) == {"taxes": "skipped", "ships": "gone", "new": "skipped"}


def verified(make_host, repo, files):
    """Commits `files`, and returns what edits them and gives (verdict, states, whether thin went unmeasured)."""
    repo.commit(files | {"pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload\n"})
    host = make_host(repo)

    def verify(edits):
        for name, text in edits.items():
            repo.write(name, text)
        answer = host.call("verify_change", base="HEAD")
        thin = {each["id"].partition("::")[2]: each["state"] for each in answer["thin"]}
        return answer["verdict"], thin, "thin" in answer["not_measured"]

    return verify


def test_verify_compares_with_the_base_and_not_with_its_last_run(make_host, repo):
    verify = verified(make_host, repo, PYTHON | {"test_other.py": "from cart import total\n" + TOTAL})
    verify({})
    weaker = {"test_cart.py": HEAD + TOTAL.replace("test_total", "test_sum") + "@pytest.mark.xfail\n" + EMPTY}
    skipped = {"test_cart.py": HEAD + "pytest.importorskip('absent')\n" + TOTAL + EMPTY + TAX}

    assert verify(weaker) == ("thin", {"test_empty": "skipped", "test_tax": "gone"}, False)
    assert verify(skipped) == ("thin", dict.fromkeys(RAN, "skipped"), False)
    assert verify({"cart.py": NO_TAX, "test_cart.py": HEAD.replace("tax, ", "") + TOTAL + EMPTY})[:2] == ("tested", {})


def test_verify_without_a_run_of_the_base_names_what_the_diff_shows(make_host, repo):
    verify = verified(make_host, repo, PYTHON)

    found = verify({"test_cart.py": HEAD + TOTAL + "@pytest.mark.skip\n" + EMPTY})

    assert found == ("thin", {"test_empty": "skipped", "test_tax": "gone"}, True)


def test_a_reason_accepts_a_skipped_a_removed_or_a_failing_test(make_host, repo):
    broken = "# covledger: ignore the rate is in dispute\n" + TAX.replace("20", "21")
    repo.commit(
        PYTHON | {"test_tax.py": HEAD + broken, "pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload\n"}
    )
    host, skipped = make_host(repo), "@pytest.mark.skip\n" + NEW

    repo.write("test_cart.py", TESTS + "# covledger: ignore\n" + skipped)
    answer = host.call("verify_change", base="HEAD")
    assert (answer["verdict"], answer["thin"][0]["new"]) == ("thin", True)
    assert "covledger: ignore REASON" in answer["next"]

    repo.write("test_cart.py", HEAD + TOTAL + TAX + "# covledger: ignore needs a printer\n" + skipped)
    repo.write(".covledger.toml", '[removed_tests]\n"test_cart.py::test_empty" = "it is checked upstream"\n')
    answer = host.call("verify_change", base="HEAD")
    assert answer["verdict"] == "tested"
    assert {tuple(each.values()) for each in answer["waivers"]} == {
        ("test_cart.py::test_empty", "it is checked upstream", True),
        ("test_cart.py::test_new", "needs a printer", True),
        ("test_tax.py::test_tax", "the rate is in dispute", False),
    }


def test_the_reason_for_a_skip_does_not_accept_a_failure(make_host, repo):
    guarded = "# covledger: ignore needs a printer\n@pytest.mark.skipif(not tax, reason='')\n" + TAX
    verify = verified(make_host, repo, PYTHON | {"test_cart.py": HEAD + guarded})

    assert verify({"cart.py": CART.replace("// 5", "// 4")})[0] == "failing"


def test_new_tests_are_followed_by_the_ids_of_unittest(make_host, repo):
    head = "import unittest\nclass Cart(unittest.TestCase):\n  def test_a(self): pass\n"
    repo.commit({"tests/__init__.py": "", "tests/test_cart.py": head})
    shared = "class StoreTests:\n  def test_c(self): pass\nclass Disk(StoreTests, unittest.TestCase): pass\n"
    repo.write("tests/test_cart.py", head + "  @unittest.skip('later')\n  def test_b(self): 1\n" + shared)
    repo.write("tests/test_tax.py", head.replace("class", "raise unittest.SkipTest('later')\nclass"))

    answer = make_host(repo, ["runs", "testrun", "unittest", "baselines", "verify"]).call("verify_change", base="HEAD")

    assert {each["id"]: each["state"] for each in answer["thin"]} == {
        "tests.test_cart.Cart.test_b": "skipped",
        "tests.test_tax.Cart.test_a": "skipped",
    }
