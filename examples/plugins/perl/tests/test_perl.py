import shutil

import pytest

from covledger.testing import RunnerContract, need

CART = "package Cart;\nsub sign {\n    if ($_[0] < 0) {\n        return -1;\n    }\n    return 1;\n}\n1;\n"
GOOD = "use Test::More tests => 1;\nuse Cart;\nis(Cart::sign(1), 1);\n"


@pytest.fixture(autouse=True)
def _perl():
    need(shutil.which("prove"), "perl, with its standard modules")


class TestContract(RunnerContract):
    files = {"lib/Cart.pm": CART, "t/good.t": GOOD, "t/bad.t": "use Test::More tests => 1;\nis(1 + 1, 3);\n"}
    passing, failing = "t/good.t", "t/bad.t"


def test_verify_runs_the_files_that_load_a_change_and_finds_its_gaps(make_host, repo):
    repo.commit({"lib/Cart.pm": CART, "t/good.t": GOOD, "t/apart.t": "use Test::More tests => 1;\nsleep 1;\nok(1);\n"})
    host = make_host(repo)

    def after(old, new):
        repo.write("lib/Cart.pm", CART.replace(old, new))
        answer = host.call("verify_change", base="HEAD")
        return answer["verdict"], answer["selection"]["ran"], [each["ranges"] for each in answer["gaps"]]

    assert after("return 1", "return 2 - 1") == ("tested", 2, [])
    assert after("-1", "-2") == ("untested", 1, [[[4, 4]]])
    assert after("return 1", "return 2") == ("failing", 1, [])
