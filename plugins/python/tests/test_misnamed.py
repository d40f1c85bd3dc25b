"""Which files with a test's name are sources."""

import pytest

from covledger_python.misnamed import misnamed_sources


@pytest.mark.parametrize(
    ("importer", "line", "own_text", "is_source"),
    [
        ("src/shop/views.py", "from . import cart, ab_test", "", True),
        ("src/shop/web/views.py", "from ..ab_test import bucket", "", True),
        ("main.py", "    import shop.ab_test as ab  # late", "", True),
        ("main.py", "from shop import ab_test", "", True),
        ("src/shop/views.py", "import ab_test", "", True),
        ("main.py", "import ab_test", "", False),
        ("main.py", "from other import ab_test", "", False),
        ("tests/test_ab.py", "from shop import ab_test", "", False),
        ("runtests.py", "from shop.ab_test import *", "import unittest\n", False),
    ],
)
def test_it_is_a_source_if_a_source_imports_it(make_host, repo, importer, line, own_text, is_source):
    repo.commit({"src/shop/ab_test.py": own_text})
    repo.write(importer, line + "\n")
    roles = make_host(repo).context().checkout.roles

    found = misnamed_sources(repo.path, roles, ["src/shop/ab_test.py", "tests/test_ab.py"])

    assert found == ({"src/shop/ab_test.py"} if is_source else set())
