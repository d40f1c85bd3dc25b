import shutil
from pathlib import Path

import pytest

from covledger.testing import need

DEBIAN = Path("/usr/share/maven-repo")


@pytest.fixture(scope="session")
def _user(tmp_path_factory):
    need(shutil.which("mvn") and (DEBIAN / "org/jacoco").exists(), "what plugins/maven/tests/prepare.sh installs")
    user = tmp_path_factory.mktemp("user")
    (user / ".m2").mkdir()
    (user / ".m2/settings.xml").write_text("<settings><offline>true</offline></settings>")
    shutil.copytree(DEBIAN, user / ".m2/repository", copy_function=lambda source, to: Path(to).symlink_to(source))
    # Java takes the home folder from the account, and not from HOME.
    (user / ".mavenrc").write_text(f'MAVEN_OPTS="-Duser.home={user} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC"\n')
    return user


@pytest.fixture(autouse=True)
def _maven(_user, monkeypatch):
    monkeypatch.setenv("HOME", str(_user))
    for name in ("MAVEN_OPTS", "MAVEN_ARGS", "JAVA_TOOL_OPTIONS", "JACOCO_HOME"):
        monkeypatch.delenv(name, raising=False)
