"""Finding JaCoCo, and compiling the two small programs that use it."""

import hashlib
import os
import re
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from attrs import frozen

from covledger.api import CovledgerError, clip, decode
from covledger.api.services import Site

from ._jdk import Jdk

INSTALL = (
    "Run `mvn dependency:get -Dartifact=org.jacoco:org.jacoco.ant:0.8.14`, or `conda install -c conda-forge jacoco`, "
    "or set JACOCO_HOME to its unpacked release. The build needs no change."
)
_SOURCES = [Path(__file__).with_name(name) for name in ("CovledgerAgent.java", "CovledgerMeasure.java")]
_ASM = ("asm", "asm-commons", "asm-tree")


@frozen
class Jacoco:
    version: str
    wrapped_agent: Path
    """The jar that holds `jacocoagent.jar`."""
    classpath: tuple[Path, ...]
    """Of its analysis."""


@frozen
class Helpers:
    agent: Path
    classpath: str


def no_jacoco() -> CovledgerError:
    return CovledgerError("coverage-unavailable", "JaCoCo is not installed, so coverage cannot be measured.", INSTALL)


def find_jacoco(site: Site) -> Jacoco | None:
    """That of JACOCO_HOME, or else the newest, since each release reads the class files of one more JDK."""
    variables = site.environment
    if home := variables.get("JACOCO_HOME"):
        return next((each for folder in (Path(home, "lib"), Path(home)) for each in _released(folder)), None)
    user, programs = Path(variables.get("HOME", "/")), variables.get("PATH", "").split(os.pathsep)
    gradle = Path(variables.get("GRADLE_USER_HOME") or user / ".gradle")
    found = [
        *(each for folder in programs if folder for each in _released(Path(folder).parent / "libexec/jacoco")),
        *_downloaded(_maven_repository(site, user), "org/jacoco", "org/ow2/asm"),
        *_downloaded(gradle / "caches/modules-2/files-2.1", "org.jacoco", "org.ow2.asm"),
        *_downloaded(Path("/usr/share/maven-repo"), "org/jacoco", "org/ow2/asm"),
    ]
    return max(found, key=lambda each: _numbers(each.version), default=None)


def _released(folder: Path) -> Iterator[Jacoco]:
    for agent in folder.glob("org.jacoco.agent-*.jar"):
        if (ant := folder / "jacocoant.jar").is_file():
            yield Jacoco(".".join(map(str, _numbers(agent.name)[:3])), agent, (ant,))


def _downloaded(repository: Path, group: str, asm_group: str) -> Iterator[Jacoco]:
    def jars(group: str, name: str) -> dict[str, Path]:
        folders = (repository / group / name).glob("[0-9]*")
        return {each.name: jar for each in folders for jar in each.rglob(f"{name}-{each.name}.jar")}

    agents, asm = jars(group, "org.jacoco.agent"), [jars(asm_group, name) for name in _ASM]
    if shared := set(asm[0]).intersection(*asm[1:]):
        newest = [each[max(shared, key=_numbers)] for each in asm]
        for version, core in jars(group, "org.jacoco.core").items():
            if version in agents:
                yield Jacoco(version, agents[version], (core, *newest))


def _maven_repository(site: Site, user: Path) -> Path:
    files = (site.folder / ".mvn/maven.config", user / ".m2/settings.xml")
    texts = [site.environment.get(name, "") for name in ("MAVEN_ARGS", "MAVEN_OPTS")]
    texts += [re.sub(r"(?s)<!--.*?-->", "", decode(each.read_bytes())) for each in files if each.is_file()]
    found = re.search(r"(?:maven\.repo\.local=|<localRepository>\s*)([^\s<]+)", "\n".join(texts))
    return site.folder / found[1].replace("${user.home}", str(user)) if found else user / ".m2/repository"


def _numbers(version: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", version)))


def helpers(site: Site, jdk: Jdk, jacoco: Jacoco) -> Helpers:
    digest = hashlib.sha256(b"".join([repr(jacoco).encode(), *(each.read_bytes() for each in _SOURCES)]))
    jar = site.cache / f"jacoco-{digest.hexdigest()[:16]}.jar"
    if not jar.exists():
        site.cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=site.cache) as scratch:
            _make(site, jdk, jacoco, Path(scratch)).replace(jar)
    return Helpers(jar, _joined([*jacoco.classpath, jar]))


def _make(site: Site, jdk: Jdk, jacoco: Jacoco, scratch: Path) -> Path:
    """A copy of JaCoCo's agent that starts through ours."""
    # Tests may run on an older JDK than the build does.
    flags = ["-nowarn", "-proc:none", "-source", "8", "-target", "8", "-cp", _joined(jacoco.classpath)]
    done = site.ask([str(jdk.javac), *flags, "-d", str(scratch), *map(str, _SOURCES)], seconds=120)
    if done.returncode:
        cause = f"JaCoCo {jacoco.version} cannot be used: {clip(decode(done.stderr), 300)}"
        raise CovledgerError("runner-unavailable", cause, INSTALL)
    with zipfile.ZipFile(jacoco.wrapped_agent) as wrapper:
        original = wrapper.extract("jacocoagent.jar", scratch)
    with zipfile.ZipFile(original) as theirs, zipfile.ZipFile(scratch / "agent.jar", "w") as ours:
        manifest = decode(theirs.read("META-INF/MANIFEST.MF")).replace("\r\n ", "")
        ours.writestr("META-INF/MANIFEST.MF", "Manifest-Version: 1.0\nPremain-Class: CovledgerAgent\n")
        ours.writestr("covledger-premain", re.findall(r"Premain-Class: (\S+)", manifest)[0] + "\n")
        for name in theirs.namelist():
            if not name.startswith("META-INF/"):
                ours.writestr(name, theirs.read(name))
        for each in scratch.glob("*.class"):
            ours.write(each, each.name)
    return scratch / "agent.jar"


def _joined(paths: Iterable[Path]) -> str:
    return os.pathsep.join(map(str, paths))
