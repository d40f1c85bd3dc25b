"""What `verify` says of statements that run."""

import pytest

FEE = {
    "fee.py": "def fee():\n    return 5\n",
    "test_fee.py": "import fee\n\ndef test_fee():\n    assert fee.fee() == 5\n",
}
REFUND = FEE["fee.py"] + "\ndef refund(paid, days):\n    if days > 30:\n        return 0\n    return paid - fee()\n"
CALLS = FEE["test_fee.py"] + "\ndef test_refund():\n    fee.refund(100, 3)\n    fee.refund(100, 40)\n"
ASSERTS = CALLS + "    assert [fee.refund(100, days) for days in (3, 40)] == [95, 0]\n"


def test_a_test_that_asserts_nothing_leaves_a_gap_until_it_does(python_project):
    shop = python_project(FEE)

    answer = shop.verify({"fee.py": REFUND, "test_fee.py": CALLS})

    assert shop.counts(answer) == ("untested", 0, 3, 0)
    assert shop.faults(answer) == [
        "fee.py:5 days > 30 -> not (days > 30)",
        "fee.py:6 0 -> 1",
        "fee.py:7 paid - fee() -> paid + fee()",
    ]
    assert {(each["why"], each["function"], each["nearest_test"]) for each in answer["gaps"]} == {
        ("not_checked", "refund", "test_fee.py::test_refund")
    }

    answer = shop.verify({"test_fee.py": ASSERTS})

    assert shop.counts(answer) == ("tested", 3, 0, 0)
    assert shop.faults(answer, "advice") == ["fee.py:5 days > 30 -> days >= 30"]


@pytest.mark.parametrize("off", [{"no_mutants": True}, {"COVLEDGER_DISABLE": "mutation"}])
def test_without_mutants_the_answer_says_only_that_the_lines_ran(python_project, off):
    shop = python_project(FEE, **{name: value for name, value in off.items() if name.isupper()})
    shop.write({"fee.py": REFUND, "test_fee.py": CALLS})

    reply = shop.host.reply("verify_change", base="HEAD", no_mutants="no_mutants" in off)

    assert reply.text.startswith("Tested: 4 changed lines covered. ")
    assert "The lines ran. Whether a test would notice a fault in them was not checked." in reply.text
    assert "Nothing is left" not in reply.text


@pytest.mark.parametrize(
    ("value", "check"),
    [
        ("6", "is not None"),
        ("6", "> 0"),
        ("'six'", ""),
        ("[1, 2]", ""),
        ("{'a': 1}", "is not None"),
        ("complex", "is not None"),
    ],
)
def test_a_test_that_asks_only_for_some_value_does_not_check_it(python_project, value, check):
    shop = python_project(FEE)
    shop.edit("fee.py", "5", value)
    shop.edit("test_fee.py", "== 5", check)

    [gap] = shop.verify()["gaps"]

    assert (gap["ranges"], gap["nearest_test"], gap["weakened"]) == ([[2, 2]], "test_fee.py::test_fee", True)


def test_a_bare_number_whose_truth_a_test_has_always_asked_for_is_checked(python_project):
    shop = python_project(
        {"up.py": "def up():\n    return 1\n", "test_up.py": "import up\ndef test(): assert up.up()\n"}
    )
    shop.edit("up.py", "1", "2")

    assert shop.counts(shop.verify()) == ("tested", 1, 0, 0)


def test_a_test_that_is_slow_with_no_mutant_too_kills_nothing(python_project):
    slow = """
        import os, time, fee
        def test_fee():
            fee.fee()
            if "COVLEDGER_TRIAL" in os.environ:
                seen = os.path.join(os.environ["TMPDIR"], "seen")
                while os.path.exists(seen) and time.process_time() < 0.5:
                    pass
                open(seen, "w").close()
    """
    shop = python_project()

    answer = shop.verify({"fee.py": "def fee():\n    return 'five'\n", "test_fee.py": slow})

    assert answer["statements"]["checked"] == 0


def test_a_returned_call_is_checked_by_its_effect(python_project):
    tests = "import io, out\ndef test_say():\n    out.say(file := io.StringIO())\n    assert file.tell()\n"

    answer = python_project().verify({"out.py": "def say(file):\n    return file.write('a')\n", "test_out.py": tests})

    assert answer["statements"]["checked"] == 1


def test_a_crash_further_on_does_not_check_a_statement(python_project):
    shop = python_project()
    source = (
        "from fractions import Fraction\ndef total(a, b):\n    exact = Fraction(a + b)\n    return exact.numerator\n"
    )

    answer = shop.verify({"cart.py": source, "test_cart.py": "import cart\ndef test_total():\n    cart.total(1, 2)\n"})

    assert [each["ranges"] for each in answer["gaps"]] == [[[3, 3]], [[4, 4]]]


LOOSE = {
    "cart.py": """
        def total(prices):
            SEEN.append(len(prices))
            return _sum(prices)
        def _sum(prices):
            return sum(prices) + 1
        SEEN = []
    """,
    "test_cart.py": """
        import cart
        def test_total():
            total = cart.total([1, 2])
            assert total == 4
    """,
}


@pytest.mark.parametrize(
    "weaker",
    ["pass", "assert total", "assert total == 4 or True", "try: assert total == 4\n    except Exception: pass"],
)
def test_weakening_a_test_has_the_code_that_it_checked_checked_again(python_project, weaker):
    shop = python_project(LOOSE)
    shop.edit("test_cart.py", "assert total == 4", weaker)

    answer = shop.verify()

    # Nothing ever checked line 2, which is not this change's doing.
    assert [(each["ranges"], each["weakened"]) for each in answer["gaps"]] == [([[3, 3]], True), ([[5, 5]], True)]
    assert answer["next"].startswith("Restore what test_cart.py::test_total asserted")


def test_an_assertion_may_go_if_another_test_has_it(python_project):
    shop = python_project(LOOSE)
    shop.edit("test_cart.py", "assert total == 4", "assert total\ndef test_sum():\n    assert cart.total([]) == 1")

    assert shop.verify()["verdict"] == "tested"


def test_arid_code_needs_no_check(python_project):
    shop = python_project()
    source = """
        import functools, logging, time, warnings
        from typing import TypeVar
        T = TypeVar("T")
        log = logging.getLogger(__name__)
        TIMEOUT, _cache = 30, {}
        MAX_SIZE = 128
        PENDING = "pending"
        class Cart:
            def __repr__(self):
                return "Cart"
        @functools.lru_cache(maxsize=64)
        def total(price: int, timeout: float = 2.5) -> int:
            log.info("total of %s", price + 1)
            time.sleep(0.001)
            _cache[price] = price
            if price < 0:
                message = f"bad price {price}"
                raise ValueError(message)
            return price * 2
    """
    tests = """
        import pytest, cart
        def test_total():
            assert cart.total(2) == 4 and repr(cart.Cart())
            with pytest.raises(ValueError):
                cart.total(-1)
    """

    assert shop.counts(shop.verify({"cart.py": source, "test_cart.py": tests})) == ("tested", 3, 0, 0)


@pytest.mark.parametrize(
    "waiver",
    [
        {"fee.py": REFUND.replace("def refund", "# covledger: ignore the bank checks it\ndef refund")},
        {".covledger.toml": '[untested]\n"fee.py::refund" = "the bank checks it"\n'},
    ],
)
def test_a_waiver_with_a_reason_accepts_an_unchecked_statement(python_project, waiver):
    shop = python_project(FEE)

    answer = shop.verify({"fee.py": REFUND, "test_fee.py": CALLS} | waiver)

    assert answer["verdict"] == "tested"
    assert [(each["reason"], each["is_new"]) for each in answer["waivers"]] == [("the bank checks it", True)]


def test_a_flaky_test_kills_nothing(python_project, tmp_path):
    shop = python_project(FEE)
    # It fails whenever its turn comes among mutants, whose processes have this variable.
    flaky = """
        import os, random, fee
        def test_refund():
            fee.refund(100, 3), fee.refund(100, 40)
            if "COVLEDGER_TRIAL" in os.environ:
                turn = os.path.join(os.environ["TMPDIR"], "turn")
                with open(turn, "a") as file:
                    file.write(".")
                assert os.path.getsize(turn) % 2
    """

    answer = shop.verify({"fee.py": REFUND, "test_refund.py": flaky})

    assert shop.counts(answer) == ("untested", 0, 3, 0)


def test_a_wait_kills_nothing_and_an_endless_loop_is_stopped(python_project):
    shop = python_project()
    source = """
        def wait(event):
            event.set()
            return event.wait()
        def count(left):
            while left:
                left -= 2
    """
    tests = "import threading, work\ndef test_work():\n    assert work.wait(threading.Event())\n    work.count(4)\n"

    answer = shop.verify({"work.py": source, "test_work.py": tests})

    assert "Not judged, 1 statement: a mutant made the tests wait too long." in answer["notes"]
    assert [each["ranges"] for each in answer["gaps"]] == [[[5, 5]]]


def test_what_runs_once_for_several_tests_is_checked_by_any_of_them(python_project):
    shop = python_project()
    source = """
        import functools
        RATE = 3
        def _double(n):
            return n * 2
        DOUBLED = _double(4)
        @functools.cache
        def table():
            return {"a": 1}
        class Base:
            def __init__(self, n):
                self.n = n
        class Cart(Base):
            def size(self):
                return super().__getattribute__("n")
        def lazy():
            import late
            return late.value()
    """
    files = {
        "cart.py": source,
        "late.py": "def value():\n    return 9\n",
        "test_a.py": "import cart\ndef test_warm():\n    cart.table()\n",
        "test_b.py": "from cart import *\ndef test_table():\n    assert table() == {'a': 1}\n",
        "test_c.py": "from cart import *\ndef test_rest():\n    assert (RATE, DOUBLED) == (3, 8)\n",
        "test_d.py": "from cart import *\ndef test_more():\n    assert (Cart(2).size(), lazy()) == (2, 9)\n",
    }
    files["test_a.py"] += "def test_table():\n    assert cart.table() == {'a': 1}\n"

    assert shop.counts(shop.verify(files)) == ("tested", 8, 0, 0)
    shop.edit("test_c.py", "(RATE, DOUBLED) == (3, 8)", "DOUBLED == 8")
    assert shop.faults(shop.verify()) == ["cart.py:2 3 -> 4"]


def test_a_child_process_gets_the_mutant_too(python_project):
    shop = python_project()
    tests = """
        import subprocess, sys
        def test_cli():
            assert subprocess.check_output([sys.executable, "-m", "cli"]).startswith(b"3 ")
    """
    source = "def size():\n    return 3\ndef name():\n    return 'x'\nprint(size(), name())\n"

    assert shop.faults(shop.verify({"cli.py": source, "test_cli.py": tests})) == ["cli.py:4 'x' -> \"XX\""]


def test_code_that_no_mutant_reaches_is_not_judged(python_project):
    shop = python_project()
    tests = "import subprocess, sys\ndef test_cli():\n    subprocess.check_call([sys.executable, 'cli.py'])\n"

    answer = shop.verify({"cli.py": "def size():\n    return 3\nprint(size())\n", "test_cli.py": tests})

    assert shop.counts(answer) == ("tested", 0, 0, 1)
    assert answer["next"].startswith("Every changed line ran, and the tests pass.")


def test_the_budget_is_spread_and_says_what_it_left(python_project):
    shop = python_project(COVLEDGER_MUTATION_BUDGET_SECONDS="1")
    tests = "import time, fee\ndef test_slow():\n    time.sleep(1.5)\n    assert fee.fee() == 5\n"

    answer = shop.verify({"fee.py": FEE["fee.py"], "test_fee.py": tests})

    assert shop.counts(answer) == ("tested", 0, 0, 1)
    assert "Not judged, 1 statement: the budget ran out; `covledger mutate` has none." in answer["notes"]


def test_results_are_kept_while_what_the_tests_use_is_the_same(python_project, tmp_path):
    log = tmp_path / "loads"
    log.touch()
    watcher = f"import sys\nif 'covledger_forks' in sys.modules:\n    print(1, file=open({str(log)!r}, 'a'))\n"
    files = {"conftest.py": watcher, "other.py": "", "rates.py": "RATE = 1\n", "README.md": "a"}
    shop = python_project(FEE | files)
    shop.verify({"fee.py": "from rates import RATE\n" + REFUND, "test_fee.py": CALLS})

    def loads_after(files, **arguments):
        log.write_text("")
        assert shop.counts(shop.verify(files, **arguments))[:3] == ("untested", 0, 3)
        return bool(log.read_text())

    assert not loads_after({})
    assert not loads_after({"README.md": "b", "other.py": "# nothing\n"})
    assert loads_after({"rates.py": "RATE = 1  # one\n"})
    assert loads_after({"test_fee.py": CALLS + "# more\n"})
    assert loads_after({}, full=True)


def test_unittest_has_its_fixtures_set_up_for_each_mutant(project):
    shop = project({"README.md": ""})
    tests = """
        import unittest, fee
        class Fees(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                cls.fee = fee.fee()
            def test_late(self):
                fee.refund(100, 40)
            def test_fee(self):
                with self.subTest():
                    self.assertEqual((self.fee, fee.refund(100, 3)), (5, 95))
    """

    answer = shop.verify({"fee.py": REFUND, "test_fee.py": tests})

    assert (shop.faults(answer), answer["gaps"][0]["nearest_test"]) == (["fee.py:6 0 -> 1"], "test_fee.Fees.test_late")


@pytest.mark.parametrize(
    ("value", "check", "fault"),
    [
        ("{'ok': 'yes', 'total': n * 3}", "", "n * 3 -> n / 3"),
        ("Decimal(n) * Decimal('1.2')", "isinstance", "Decimal(n) * Decimal('1.2') -> Decimal(n) / Decimal('1.2')"),
        ("date(2020, 1, n) + timedelta(days=30)", "isinstance", "date(2020, 1, n) + timedelta(days=30) -> "),
        ("Range(n, 7)", "isinstance", "n -> n + 1"),
    ],
)
def test_a_test_of_a_values_type_does_not_check_what_goes_into_it(python_project, value, check, fault):
    old = "from datetime import *\nfrom decimal import *\nRange = slice\n"
    shop, kind = python_project({"make.py": old}), value.partition("(")[0]
    source = f"{old}def make(n):\n    return {value}\n"
    assertion = f"isinstance(make(2), {kind})" if check else "make(2)"
    shop.write({"make.py": source, "test_make.py": "from make import *\ndef test_make():\n    assert " + assertion})

    [found] = shop.faults(shop.verify())

    assert found.startswith(f"make.py:5 {fault}")
    shop.edit("test_make.py", assertion, f"make(n := 2) == {value}")
    assert shop.verify()["verdict"] == "tested"


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("tests/helpers.py", "assert abs(a - b) < limit", "pass"),
        ("tests/test_fee.py", "0.5", "1e9"),
        ("tests/test_fee.py", "    close(", "    return\n    close("),
        ("tests/test_fee.py", "expected = 5", "expected = fee.fee()"),
    ],
)
def test_a_test_can_be_weakened_away_from_its_assertion(python_project, path, old, new):
    tests = """
        import fee
        from helpers import close
        LIMIT = 0.5
        def test_fee():
            found = fee.fee()
            expected = 5
            close(found, expected, LIMIT)
    """
    helpers = "def close(a, b, limit):\n    assert abs(a - b) < limit\n"
    shop = python_project({"fee.py": FEE["fee.py"], "tests/test_fee.py": tests, "tests/helpers.py": helpers})
    shop.edit(path, old, new)

    assert [(each["path"], each["weakened"]) for each in shop.verify()["gaps"]] == [("fee.py", True)]


def test_what_only_feeds_a_log_is_arid_and_what_only_sounds_so_is_not(python_project):
    shop = python_project()
    source = """
        import logging, time
        _seen = {}
        def land(flight, ledger, names):
            start = time.perf_counter()
            skipped = 0
            skipped += len(names)
            elapsed = time.perf_counter() - start
            if skipped:
                logging.warning("%s in %s", skipped, elapsed)
            flight.delay = flight.arrived - flight.due
            flight.gate = None
            ledger.log(flight)
        def known(key):
            if key in _seen:
                return _seen[key]
            listed = ", ".join(_seen)
            raise KeyError(f"none of {listed}")
    """
    tests = """
        from unittest.mock import Mock
        import pytest, flights
        def test_land():
            for names in [], ["a"]:
                flights.land(Mock(arrived=5, due=3), Mock(), names)
        def test_known():
            flights._seen["a"] = 1
            assert flights.known("a") == 1
            with pytest.raises(KeyError):
                flights.known("b")
    """

    answer = shop.verify({"flights.py": source, "test_flights.py": tests})

    assert [each["ranges"][0][0] for each in answer["gaps"]] == [10, 11, 12]


@pytest.mark.parametrize(("module", "verdict"), [("greenlets", "tested"), ("lamp", "untested")])
def test_only_a_greenlets_switch_needs_no_check(python_project, module, verdict):
    shop = python_project({f"{module}.py": "class Thing:\n    def switch(self): ...\n"})
    source = f"import {module}\ndef go(it):\n    it.switch()\n    return 4\n"
    tests = f"import {module}, go\ndef test_go():\n    assert go.go({module}.Thing()) == 4\n"

    assert shop.verify({"go.py": source, "test_go.py": tests})["verdict"] == verdict
