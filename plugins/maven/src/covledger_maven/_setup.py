"""Whether a folder is a Maven build, and what would run it."""

import os
import re
import shutil
from pathlib import Path

from attrs import evolve

from covledger.api import decode
from covledger.api.services import Detection, Setup, Site, Step
from covledger_java_api import SUFFIXES, BuildTool, Jvms

from ._poms import read_reactor

_INSTALL = "Install Maven, as with `apt-get install maven` or `conda install -c conda-forge maven`."
_INTEGRATION_TEST = re.compile(r"/src/test/.*/(?:IT[A-Z]\w*|\w+IT|\w+ITCase)\.\w+$")


def detect(site: Site) -> Detection | None:
    if not ((site.folder / "pom.xml").is_file() and any(each.endswith(SUFFIXES) for each in _files(site))):
        return None
    members = tuple(os.path.relpath(each.folder, site.folder) for each in read_reactor(site.folder, site.root)[1:])
    return Detection(3, ("it has pom.xml",), members)


def inspect(site: Site) -> Setup:
    setup = site.service(Jvms).inspect(site, find_maven(site))
    plugins = (name for pom in read_reactor(site.folder, site.root) for name in pom.texts("build/plugins/*/artifactId"))
    if "maven-failsafe-plugin" in plugins and any(map(_INTEGRATION_TEST.search, _files(site))):
        # They need the packaged product, and often servers.
        return evolve(setup, steps=(Step("mvn verify"),))
    return setup


def _files(site: Site) -> list[str]:
    top = "" if site.folder == site.root else f"{site.folder.relative_to(site.root)}/"
    return [f"/{path}" for path in site.files() if path.startswith(top)]


def find_maven(site: Site) -> BuildTool:
    """The project's wrapper, unless it would have to download a Maven and there is one already."""
    installed, settings = (
        shutil.which("mvn", path=site.environment.get("PATH", "")),
        ".mvn/wrapper/maven-wrapper.properties",
    )
    if (site.folder / "mvnw").is_file() and (site.folder / settings).is_file():
        wanted = re.findall(r"apache-maven-([\w.-]+?)-bin", decode((site.folder / settings).read_bytes()))
        downloads = Path(site.environment.get("HOME", "/"), ".m2/wrapper/dists")
        if wanted and (not installed or any(downloads.glob(f"apache-maven-{wanted[-1]}*/*/*"))):
            return BuildTool("mvn", site.folder / "mvnw", wanted[-1], ("./mvnw", "test"), _INSTALL)
    if not installed:
        return BuildTool("mvn", None, None, ("mvn", "test"), _INSTALL)
    # Asking it would run the project's own JVM options.
    cores = (each.resolve().stem for each in Path(installed).resolve().parents[1].glob("lib/maven-core-*.jar"))
    return BuildTool(
        "mvn", Path(installed), next(cores, "unknown").removeprefix("maven-core-"), ("mvn", "test"), _INSTALL
    )
