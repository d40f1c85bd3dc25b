import os
from pathlib import Path

import pytest

from covledger.testing import need

TOOLS = Path(__file__).parents[3] / ".venv/tools/gradle"


@pytest.fixture(autouse=True)
def _gradle(monkeypatch):
    has_junit = Path("/usr/share/maven-repo/org/junit/jupiter").exists()
    need((TOOLS / "bin/gradle").exists() and has_junit, "what the prepare.sh of plugins/gradle and maven install")
    # It lasts, since Gradle spends a while on filling a new one.
    (home := TOOLS / "home").mkdir(exist_ok=True)
    (home / "gradle.properties").write_text("org.gradle.jvmargs=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n")
    monkeypatch.setenv("GRADLE_USER_HOME", str(home))
    monkeypatch.setenv("PATH", f"{TOOLS / 'bin'}:{os.environ['PATH']}")
