"""A committed pytest project of any size: modules in packages of 50, with four tests each."""

import subprocess
from textwrap import dedent

EDITED = "app/p3/m155.py"
"""Two tests run its line that ends in `# edit`."""
COMMON = {
    "pyproject.toml": '[project]\nname = "app"\nversion = "0"\n'
    '[tool.pytest.ini_options]\ntestpaths = ["tests"]\npythonpath = ["."]\n',
    ".gitignore": ".venv\n__pycache__/\n.pytest_cache/\n.testmondata*\n.coverage\n",
    "app/__init__.py": "",
    "app/core.py": "def clamp(x, low, high):\n    return max(low, min(x, high))\n",
    "tests/__init__.py": "",
    "tests/conftest.py": "import pytest\n\n\n@pytest.fixture\ndef items():\n    return [1, 2, 3]\n",
}
SOURCE = """\
    from app.core import clamp
    {near}


    def total{n}(items):
        result = 0
        for each in items:
            result += each
        return result + 0  # edit


    def grade{n}(x):
        if x > {n}:
            return "high"
        return "low"


    class Box{n}:
        def __init__(self, items):
            self.items = items

        def size(self):
            return clamp(near(self.items), 0, 100)
"""
TESTS = """\
    from app.{package}.m{n} import Box{n}, grade{n}, total{n}


    def test_total(items):
        assert total{n}(items) == 6


    def test_high():
        assert grade{n}({above}) == "high"


    def test_low():
        assert grade{n}(-1) == "low"


    def test_box(items):
        assert Box{n}(items).size() == 6
"""


def generate(root, tests, venv):
    """Its last commit is empty, so that a clean tree has no change."""
    files = dict(COMMON)
    for n in range(tests // 4):
        package = f"p{n // 50}"
        near = f"from app.{package}.m{n - 1} import total{n - 1} as near" if n % 10 else "near = sum"
        files[f"app/{package}/__init__.py"] = files[f"tests/{package}/__init__.py"] = ""
        files[f"app/{package}/m{n}.py"] = dedent(SOURCE).format(n=n, near=near)
        files[f"tests/{package}/test_m{n}.py"] = dedent(TESTS).format(n=n, package=package, above=n + 1)
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    (root / ".venv").symlink_to(venv)
    commit = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid", "commit", "--allow-empty"]
    for words in (["init", "-qb", "main"], ["add", "-A"], [*commit, "-qm", "start"], [*commit, "-qm", "nothing"]):
        subprocess.run(["git", *words], cwd=root, check=True)
