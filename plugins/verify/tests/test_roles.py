"""Code whose name does not show that it is code."""

MODULE = "def odd(n):\n    return n % 2 == 1\n"
PACKAGE = {
    "shop/__init__.py": "from .tests import odd\n",
    "shop/tests.py": MODULE,
    "shop/cart_test.py": "import shop\ndef test_odd():\n    assert shop.odd(1) and not shop.odd(2)\n",
}


def test_a_module_of_the_product_needs_a_test_although_it_is_named_like_one(project):
    shop = project(PACKAGE)
    shop.write("shop/tests.py", MODULE + "def even(n):\n    return nope(n)\n")
    shop.write("shop/cart_test.py", PACKAGE["shop/cart_test.py"] + "def helper():\n    return 1\n")

    answer = shop.verify()

    assert (answer["verdict"], [(each["path"], each["function"]) for each in answer["gaps"]]) == (
        "untested",
        [("shop/tests.py", "even")],
    )


def test_a_program_with_no_suffix_is_not_taken_for_data(project):
    shop = project(PACKAGE)
    shop.write("gradlew", "#!/bin/sh\nexit 1\n")
    assert shop.verify()["verdict"] == "tested"

    shop.write("bin/report", "#!/usr/bin/env python3\nprint(nope(1))\n")
    answer = shop.verify()

    assert answer["verdict"] == "unknown"
    assert answer["reasons"][0].startswith("No runner measures bin/report.")
