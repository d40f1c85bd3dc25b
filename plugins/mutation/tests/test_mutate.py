"""`covledger mutate`."""

import json

import pytest

from covledger.api import CovledgerError

SHOP = {
    "shop/__init__.py": "",
    "shop/fee.py": """
        def fee(días):
            if días > 30:
                return 0
            return 5
        def name():
            return "shop"
        def unused():
            print("é"); del CARTS[0]
    """,
    "test_fee.py": """
        from shop.fee import *
        def test_fee():
            assert [fee(3), fee(40)] == [5, 0] and name()
    """,
}


def test_chosen_code_gets_every_mutant_and_a_report_whose_places_are_true(python_project, repo):
    shop = python_project(SHOP)

    answer = shop.mutate(paths=["shop"], report=str(report := repo.path / "mutants.json"))

    assert answer["notes"] == []
    assert shop.faults(answer, "survivors") == [
        'shop/fee.py:6 "shop" -> "XX"',
        "shop/fee.py:2 días > 30 -> días >= 30",
        "shop/fee.py:2 30 -> 31",
    ]
    assert [answer[key] for key in ("killed", "survived", "not_run", "unchecked_statements")] == [9, 3, 1, 1]
    [file] = json.loads(report.read_text())["files"].values()
    lines, found = file["source"].split("\n"), {}
    for each in file["mutants"]:
        start, end = each["location"].values()
        found[lines[start["line"] - 1][start["column"] - 1 : end["column"] - 1], each["replacement"]] = each["status"]
    assert found["días > 30", "False"] == "Killed"
    assert found["30", "31"] == "Survived"
    assert found["del CARTS[0]", "pass"] == "NoCoverage"


def test_by_default_it_breaks_the_change_even_where_that_has_gaps(python_project):
    shop = python_project(SHOP)
    assert shop.host.reply("mutate", base="HEAD").text.startswith("There is nothing to break.")
    shop.edit("shop/fee.py", '"shop"', '"store"\ndef new():\n    return None or 1')

    answer = shop.mutate()

    assert (shop.faults(answer, "survivors"), answer["not_run"]) == (['shop/fee.py:6 "store" -> "XX"'], 1)


def test_no_mutant_runs_while_a_test_fails(python_project):
    shop = python_project(SHOP)
    shop.edit("shop/fee.py", "return 5", "return 6")

    assert shop.mutate()["problem"].startswith("test_fee.py::test_fee fails: ")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"paths": ["nowhere"]}, "holds no source"),
        ({"paths": ["test_fee.py"]}, "holds no source"),
        ({"paths": [".."]}, "holds no source"),
        ({"report": "shop/fee.py"}, "cannot be the report"),
        ({"report": "data.json"}, "exists, and is no report"),
    ],
)
def test_a_wrong_path_is_refused(python_project, arguments, cause):
    shop = python_project(SHOP | {"data.json": "{}"})

    with pytest.raises(CovledgerError, match=cause):
        shop.mutate(**arguments)
