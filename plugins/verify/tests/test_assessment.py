"""What a change must have run, and the waivers that accept less."""

import pytest

from covledger.api import hookimpl
from covledger_verify_api import Check, Remark

BANK = {
    "bank.py": """
        def balance():
            return 1


        def withdraw(user, limit=100):
            if user != "owner":
                raise PermissionError(user)
            return limit


        def send(to):  # pragma: no cover
            return to
    """,
    "test_bank.py": "import bank\ndef test_balance(): assert bank.balance() == 1\n",
}
FEE = "\n\ndef fee():{}\n    return 5\n"


def gaps(answer):
    return [(each["path"], each["why"]) for each in answer["gaps"]]


def waived(answer):
    return [(each["reason"], each["is_new"]) for each in answer["waivers"]]


def add(made, path, text):
    made.repo.write(path, (made.repo.path / path).read_text() + text)


def test_a_deletion_or_a_default_in_code_that_no_test_runs_is_a_gap(project):
    bank = project(BANK)

    bank.edit("bank.py", '    if user != "owner":\n        raise PermissionError(user)\n', "")
    [deleted] = bank.verify()["gaps"]
    bank.undo()
    bank.edit("bank.py", "limit=100", "limit=1000")
    [default] = bank.verify()["gaps"]

    assert (deleted["function"], deleted["deletion"], deleted["why"]) == ("withdraw", True, "function_never_called")
    assert (default["ranges"], default["why"]) == ([[5, 5]], "function_never_called")


@pytest.mark.parametrize(
    ("test", "why"),
    [
        ("@pytest.mark.xfail\ndef test_fee(): assert bank.fee() == 6\n", "expected_failure"),
        ("def test_fee():\n    bank.fee()\n    pytest.skip()\n", "skipped_test"),
    ],
)
def test_code_that_only_an_excused_test_runs_is_a_gap(project, test, why):
    bank = project(BANK)
    add(bank, "bank.py", FEE.format(""))
    add(bank, "test_bank.py", f"import pytest\n{test}")

    [gap] = bank.verify()["gaps"]

    assert (gap["why"], gap["nearest_test"]) == (why, "test_bank.py::test_fee")


def test_a_pragma_waives_if_it_was_there_or_gives_a_reason(project):
    bank = project(BANK)
    answers = []
    for pragma in ("  # pragma: no cover", "  # pragma: no cover - needs a bank", "  # covledger: ignore it is dead"):
        add(bank, "bank.py", FEE.format(pragma))
        answers.append(bank.verify())
        bank.undo()
    bank.edit("bank.py", "return to", "return to.lower()")
    bare, reasoned, ours, old = (*answers, bank.verify())

    assert (bare["verdict"], gaps(bare)) == ("untested", [("bank.py", "excluded_without_reason")])
    assert (reasoned["verdict"], waived(reasoned)) == ("tested", [("needs a bank", True)])
    assert (ours["verdict"], waived(ours)) == ("tested", [("it is dead", True)])
    assert (old["verdict"], waived(old)) == ("tested", [("under a pragma that was there before", False)])


@pytest.mark.parametrize(
    ("path", "text", "verdict"),
    [
        (".covledger.toml", 'exclude = ["bank.py"]', "untested"),
        (".coveragerc", "[report]\nexclude_also = def fee", "untested"),
        (".covledger.toml", 'exclude = { "bank.py" = "generated" }', "tested"),
        (".covledger.toml", 'untested = { "bank.py::fee" = "generated" }', "tested"),
        (".covledger.toml", 'untested = { "bank.py::withdraw" = "generated" }', "untested"),
    ],
)
def test_an_exclusion_that_the_change_adds_needs_a_reason(project, path, text, verdict):
    bank = project(BANK)
    add(bank, "bank.py", FEE.format(""))
    bank.write(path, text)

    answer = bank.verify()

    assert (answer["verdict"], waived(answer)) == (verdict, [("generated", True)] if verdict == "tested" else [])


def test_a_template_must_be_loaded(project):
    reads = "def test_page(): assert open('templates/page.html').read()\n"
    made = project({"templates/page.html": "a", "templates/mail.html": "a", "test_page.py": reads})

    made.write("templates/page.html", "b")
    assert made.verify()["verdict"] == "tested"
    made.write("templates/mail.html", "b")
    assert gaps(made.verify()) == [("templates/mail.html", "never_loaded")]


def test_an_edit_in_a_submodule_is_not_tested(project, make_repo):
    bank, library = project(BANK), make_repo()
    library.commit({"a.py": "x = 1\n"})
    bank.repo.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(library.path), "lib")
    bank.repo.commit()
    bank.write("lib/a.py", "x = 2\n")

    answer = bank.verify()

    assert (answer["verdict"], "submodule lib/" in answer["reasons"][0]) == ("unknown", True)


def test_a_failure_can_be_accepted_and_no_other_with_it(project):
    options = 'old_failures = { "test_old.py" = "the service is gone" }'
    bank = project(BANK | {"test_old.py": "def test_old(): assert 0\n", ".covledger.toml": options})

    bank.edit("bank.py", "return 1", "return 2 - 1")
    answer = bank.verify()
    bank.edit("bank.py", "2 - 1", "2")

    assert (answer["verdict"], waived(answer)) == ("tested", [("the service is gone", False)])
    assert [each["id"] for each in bank.verify()["failures"]] == ["test_bank.py::test_balance"]


def test_a_plugin_runs_chosen_tests_and_adds_a_finding(project):
    def again(verifying):
        [suite] = verifying.suites
        for file in verifying.assessment.files:
            tests = verifying.tests_running(suite, file.path, file.lines)
            ran = [(each.id, each.outcome) for each in verifying.run(suite, tests).results]
            yield Remark(str(ran), f"{file.path}:2", "untested")

    class Again:
        @hookimpl
        def covledger_extensions(self):
            yield Check("again", again)

    bank = project(
        BANK | {"test_other.py": "def test_other(): pass\n"},
        ["runs", "testrun", "pytest", "baselines", "verify", Again()],
    )
    bank.edit("bank.py", "return 1", "return 2 - 1")

    answer = bank.verify()

    message = "[('test_bank.py::test_balance', 'passed')]"
    assert answer["verdict"] == "untested"
    assert answer["findings"] == [
        {"check": "again", "message": message, "location": "bank.py:2", "verdict": "untested"}
    ]


GUARDED = """
    def pay(user, amount):
        if amount < 0:
            log(amount)
            raise ValueError(amount)
        if user:
            amount += 1
        else:
            raise PermissionError
        return amount


    def log(what):
        return what
"""
PAYS = {"bank.py": GUARDED, "test_bank.py": "import bank\ndef test_pay(): assert bank.pay('me', 1) == 2\n"}


@pytest.mark.parametrize(
    "edits",
    [
        [("    else:\n        raise PermissionError\n", "")],
        [("amount < 0", "amount < 1"), ("        log(amount)\n", "")],
    ],
    ids=["a whole branch", "beside an edit that ran"],
)
def test_a_deletion_is_not_excused_by_a_neighbour_that_ran(project, edits):
    bank = project(PAYS)
    for old, new in edits:
        bank.edit("bank.py", old, new)

    assert bank.verify()["verdict"] == "untested"


def test_a_new_pragma_does_not_pass_for_one_that_the_change_removes(project):
    bank = project(BANK)
    bank.edit(
        "bank.py",
        "def send(to):  # pragma: no cover\n    return to",
        "def wipe(all):  # pragma: no cover\n    all.clear()",
    )

    answer = bank.verify()

    assert (answer["verdict"], waived(answer)) == ("untested", [])


def test_a_module_with_the_name_of_a_tool_needs_a_test(project):
    bank = project(BANK | {"shop/__init__.py": ""})
    bank.write("shop/setup.py", "def prepare():\n    return 1\n")
    bank.write("setup.py", "def prepare():\n    return 1\n")

    assert [path for path, _ in gaps(bank.verify())] == ["shop/setup.py"]


def test_code_that_moves_from_the_examples_into_the_product_needs_a_test(project):
    bank = project(BANK | {"examples/fee.py": "def fee():\n    return 5\n"})
    bank.repo.git("mv", "examples/fee.py", "fee.py")

    assert [path for path, _ in gaps(bank.verify())] == ["fee.py"]


def test_a_source_that_is_too_large_to_parse_is_judged_by_its_lines(project):
    shop = project({"README.md": "A shop"})
    rows = "".join(f"    {number}: {'x' * 500!r},\n" for number in range(2100))
    shop.write("table.py", f"TABLE = {{\n{rows}}}\n\n\ndef idle():\n    return (\n        1\n    )\n")
    shop.write("test_table.py", "import table\ndef test_table():\n    assert table.TABLE[1]\n")

    [gap] = shop.verify()["gaps"]

    assert (gap["ranges"], gap["why"]) == ([[2106, 2108]], "function_never_called")
