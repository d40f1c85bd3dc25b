"""The caller's JDK."""

import re
import shutil
from pathlib import Path

from attrs import frozen

from covledger.api import CovledgerError, clip, decode
from covledger.api.services import Site

_ASKS_FOR = re.compile(
    r"(?:invalid (?:target|source) release: |release version (?=\d+ not supported)|languageVersion="
    r"|requires (?:at least )?JVM (?:runtime version )?)(\d+)"
)
_CLASS_VERSION = re.compile(
    r"more recent version of the Java Runtime \(class file version (\d+)|wrong version (\d+)\.0"
)
# Java 8 writes class files of version 52.
_CLASS_VERSION_AHEAD = 44


@frozen
class Jdk:
    java: Path
    javac: Path
    version: str
    why: str


def find_jdk(site: Site) -> Jdk:
    home, path = site.environment.get("JAVA_HOME"), site.environment.get("PATH", "")
    why, folders = ("from JAVA_HOME", f"{home}/bin") if home else ("on the PATH", path)
    java, javac = (shutil.which(name, path=folders) for name in ("java", "javac"))
    if not (java and javac):
        cause = f"JAVA_HOME is {home}, which holds no JDK." if home else "There is no JDK on the PATH."
        raise CovledgerError("runner-unavailable", cause, _install(17))
    said = decode(site.ask([java, "-version"]).stderr)
    if not (found := re.search(r'version "([^"]+)"', said)):
        raise CovledgerError("runner-unavailable", f"{java} does not work: {clip(said, 300)}", _install(17))
    return Jdk(Path(java), Path(javac), found[1], why)


def too_old(jdk: Jdk, said: str) -> CovledgerError | None:
    if found := _ASKS_FOR.search(said):
        wanted = int(found[1])
    elif found := _CLASS_VERSION.search(said):
        wanted = int(found[1] or found[2]) - _CLASS_VERSION_AHEAD
    else:
        return None
    cause = f"The build needs JDK {wanted}, and {jdk.java} is {jdk.version}."
    return CovledgerError("runner-unavailable", cause, _install(wanted))


def _install(version: int) -> str:
    return f"Install a JDK, as with `conda install -c conda-forge openjdk={version}`, and set JAVA_HOME to it."
