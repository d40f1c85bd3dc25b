import pytest

EVERY_KIND = {
    "shop/tests/__init__.py": "",
    "shop/tests/test_broken.py": "import shop.nothing\n",
    "shop/tests/test_kinds.py": """
        import threading, unittest
        from django.test import SimpleTestCase, TestCase, TransactionTestCase, tag
        from shop.models import Item, stock

        class Plain(unittest.TestCase):
            def test_database(self): self.assertEqual(Item.objects.count(), 0)

        class Data(TestCase):
            @classmethod
            def setUpTestData(cls): cls.item = stock()
            def test_label(self): self.assertEqual(self.item.label(), "PEN")
            async def test_async(self): self.assertEqual(await Item.objects.acount(), 1)
            @tag("slow")
            def test_tagged(self): self.fail()

        class NoData(TestCase):
            @classmethod
            def setUpTestData(cls): raise ValueError("no data")
            def test_never(self): pass

        class Flushing(TransactionTestCase):
            def test_flush(self): pass
            def _fixture_teardown(self): raise OSError("cannot flush")

        class Simple(SimpleTestCase):
            def test_parts(self):
                print("said")
                for n in range(3):
                    with self.subTest(n=n): self.assertEqual(n, 0)
            def test_unpicklable(self): raise ValueError(threading.Lock())
            @unittest.skip("later")
            def test_skipped(self): pass
            @unittest.expectedFailure
            def test_expected(self): self.fail()
    """,
    "shop/runner.py": """
        import unittest
        from django.test.runner import DiscoverRunner

        class Runner(DiscoverRunner):
            def __init__(self, **options):
                assert not options["interactive"]
                super().__init__(**options | {"exclude_tags": None if options["tags"] else ["slow"]})
            def run_suite(self, suite):
                return unittest.TextTestRunner(resultclass=type("Own", (unittest.TextTestResult,), {})).run(suite)
    """,
}
KINDS = "shop.tests.test_kinds."


@pytest.mark.parametrize(
    ("versions", "flags"),
    [
        ("django5", []),
        pytest.param("django4", ["--parallel", "2"], marks=pytest.mark.second_tier),
        pytest.param("newest", ["--parallel", "2"], marks=pytest.mark.second_tier),
    ],
)
def test_every_kind_of_result_is_reported_once_by_the_projects_own_runner(project, shop, litter, versions, flags):
    shop["shop/settings.py"] += 'TEST_RUNNER = "shop.runner.Runner"\n'
    host = project(shop | EVERY_KIND, versions)

    answer = host.call("run_tests", extra_args=flags)

    counts = {name: count for name, count in answer["summary"].items() if count}
    assert counts == {
        "passed": 3,
        "failed": 1,
        "error": 3,
        "skipped": 1,
        "xfailed": 1,
        "total": 9,
        "collection_errors": 1,
        "not_run": 1,
        "deselected": 1,
    }
    failures = {each["id"].removeprefix(KINDS): each for each in answer["failures"]}
    assert failures.keys() == {"NoData", "Flushing.test_flush", "Simple.test_parts", "Simple.test_unpicklable"}
    assert failures["Flushing.test_flush"]["message"] == "OSError: cannot flush"
    assert (failures["Simple.test_parts"]["stdout"].strip(), failures["Simple.test_parts"].get("stderr")) == (
        "said",
        None,
    )
    assert len(failures["Simple.test_parts"]["other_causes"]) == 1
    assert answer["collection_errors"][0]["location"] == "shop/tests/test_broken.py:1"

    # It declares no database, and alone Django would give it the development one.
    alone = host.call("run_tests", selector=f"{KINDS}Plain", extra_args=flags)
    assert (alone["outcome"], alone["summary"]["total"]) == ("passed", 1)
    tagged = host.call("run_tests", selector="shop/tests/test_kinds.py", extra_args=["--tag", "slow"])
    assert [each["id"] for each in tagged["failures"]] == [f"{KINDS}Data.test_tagged"]
    assert litter() == ""


def test_a_reusable_app_runs_by_its_own_command(project, shop, repo):
    del shop["manage.py"]
    case = "from django.test import TestCase\nclass T(TestCase):\n    def test_a(self): pass\n"
    tox = """
        [testenv]
        setenv = DJANGO_SETTINGS_MODULE = shop.settings
        commands = coverage run -m django test {posargs:shop.checks}
    """
    script = """
        import os, sys, django
        from django.test.runner import DiscoverRunner
        os.environ["DJANGO_SETTINGS_MODULE"] = "shop.settings"
        django.setup()
        sys.exit(sum(DiscoverRunner().run_tests([label]) for label in ("shop.checks", "shop.tests")))
    """
    host = project(shop | {"shop/checks.py": case, "shop/tests.py": case, "tox.ini": tox, "runtests.py": script})

    assert host.call("list_tests")["tests"] == ["shop.checks.T.test_a"]
    assert host.call("run_tests", selector="shop/tests.py")["summary"]["passed"] == 1
    (repo.path / "tox.ini").unlink()
    answer = host.call("run_tests")
    assert (answer["outcome"], answer["summary"]["passed"]) == ("passed", 2)
