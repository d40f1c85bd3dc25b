import socket

import pytest

TESTS = {
    "shop/templates/item.html": "{{ name }}\n",
    "shop/tests.py": """
        from django.template.loader import render_to_string
        from django.test import SimpleTestCase, TestCase
        from shop.models import stock

        class Items(TestCase):
            @classmethod
            def setUpTestData(cls): cls.item = stock()
            def test_label(self): self.assertEqual(self.item.label(), "PEN")
            def test_name(self): self.assertEqual(self.item.name, "pen")

        class Pages(SimpleTestCase):
            def test_page(self): self.assertEqual(render_to_string("item.html", {"name": "a"}).strip(), "a")
    """,
}
MIGRATION = """
from django.db import migrations

def fill(apps, editor):
    raise ValueError("no rows")

class Migration(migrations.Migration):
    dependencies = [("shop", "0001_initial")]
    operations = [migrations.RunPython(fill)]
"""


@pytest.fixture
def after(repo):
    """`after(host, path, old, new)` verifies the last commit with that one edit."""

    def verify(host, path, old, new, **arguments):
        repo.git("reset", "--hard", "--quiet")
        repo.git("clean", "-fdq")
        text = (repo.path / path).read_text() if (repo.path / path).exists() else ""
        assert old in text
        repo.write(path, text.replace(old, new) if old else text + new)
        return host.call("verify_change", base="HEAD", **arguments)

    return verify


@pytest.mark.parametrize(
    ("versions", "flags"), [("django5", ""), pytest.param("newest", "--parallel 2", marks=pytest.mark.second_tier)]
)
def test_an_edit_selects_the_tests_that_ran_it(project, shop, after, versions, flags):
    files = {f"src/{name}": text for name, text in (shop | TESTS).items()}
    top = {"requirements.txt": "django\npytest\n", "Makefile": f"test:\n\tcd src && python manage.py test {flags}\n"}
    host = project(files | top, versions)
    first = host.call("verify_change", base="HEAD")
    assert (first["verdict"], first["selection"]["total"]) == ("tested", 3)

    in_test = after(host, "src/shop/models.py", "self.name.upper()", "str(self.name).upper()", quick=True)
    in_data = after(host, "src/shop/models.py", '"pen"', '"ink"', quick=True)

    assert (in_test["verdict"], in_test["selection"]["ran"] < 3) == ("unconfirmed", True), in_test["selection"]
    assert {each["id"] for each in in_data["failures"]} == {"shop.tests.Items.test_label", "shop.tests.Items.test_name"}
    assert in_data["failures"][0]["changed_lines"] == [{"path": "src/shop/models.py", "ranges": [[10, 10]]}]


@pytest.mark.second_tier
def test_templates_migrations_checks_and_skips_are_judged(project, shop, after):
    host = project(shop | TESTS)
    host.call("verify_change", base="HEAD")

    assert after(host, "shop/templates/item.html", "name }}", "name|lower }}")["verdict"] == "tested"
    assert after(host, "shop/templates/other.html", "", "{{ a }}\n")["gaps"][0]["why"] == "never_loaded"
    skipped = after(host, "shop/tests.py", "def test_name(self):", "def test_name(self): self.skipTest('no');")
    assert [(each["id"], each["state"]) for each in skipped["thin"]] == [("shop.tests.Items.test_name", "skipped")]
    migrated = after(host, "shop/migrations/0002_fill.py", "", MIGRATION, quick=True)
    assert [(each["id"], each["location"]) for each in migrated["failures"]] == [
        ("startup", "shop/migrations/0002_fill.py:5")
    ]
    assert (
        after(host, "shop/models.py", "(models.Model)", "(models.Model")["failures"][0]["location"]
        == "shop/models.py:3"
    )
    checked = after(host, "shop/models.py", "name =", "class Meta: ordering = ['size']\n    name =")
    assert (checked["verdict"], "models.E015" in checked["reasons"][0]) == ("failing", True)
    assert after(host, "shop/models.py", "upper()", "upper().strip()")["verdict"] == "tested"


def test_what_the_machine_lacks_is_unknown_with_a_remedy(project, shop, after, environment):
    host = project(shop | TESTS | {"requirements.txt": "django\ndjangorestframework\n"})

    def reason(old, new, **arguments):
        answer = after(host, "shop/settings.py", old, new, **arguments)
        assert answer["verdict"] == "unknown", answer
        return answer["reasons"][0]

    assert "django is not installed" in reason("", "\n", python=f"{environment('pytest9')}/bin/python")
    assert "/requirements.txt`" in reason('["shop"]', '["shop", "rest_framework"]')
    assert "psycopg is not installed" in reason("sqlite3", "postgresql")
    assert "the variable SHOP_MODE" in reason("", "import os\nMODE = os.environ['SHOP_MODE']\n")
    assert after(host, "shop/settings.py", '["shop"]', '["shop", "shpo"]')["verdict"] == "failing"


@pytest.mark.second_tier
def test_a_database_server_that_is_down_is_unknown(project, shop):
    # It holds a port on which nothing listens.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server = f'postgresql", "HOST": "127.0.0.1", "PORT": "{closed.getsockname()[1]}'
        shop["shop/settings.py"] = shop["shop/settings.py"].replace("sqlite3", server)
        host = project(shop | TESTS, "django4")

        answer = host.call("verify_change", base="HEAD")

        assert answer["verdict"] == "unknown"
        assert "Start the server, or correct DATABASES in shop.settings" in answer["reasons"][0]
        assert host.call("list_tests")["summary"]["total"] == 3


def test_a_check_beside_the_tests_counts(project, shop, after):
    makefile = "test:\n\tpython manage.py makemigrations --check\n\tpython manage.py test\n"
    host = project(shop | TESTS | {"Makefile": makefile, ".gitignore": "development.db\n"})

    answer = after(host, "shop/models.py", "TextField()", "TextField(blank=True)")

    assert (answer["verdict"], "makemigrations --check" in str(answer["reasons"])) == ("failing", True), answer
