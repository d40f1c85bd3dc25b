"""Whether a folder is a Gradle build, and what would run it."""

import os
import re
import shutil
from pathlib import Path

from attrs import evolve

from covledger.api import decode
from covledger.api.services import Detection, Setup, Site, Step
from covledger_java_api import SUFFIXES, BuildTool, Jvms

_SETTINGS = ("settings.gradle", "settings.gradle.kts")
PROJECT_FILES = (*_SETTINGS, "build.gradle", "build.gradle.kts")
_INSTALL = "Add Gradle's wrapper to the project, or install it, as with `conda install -c conda-forge gradle`."
_OTHER_TESTS = re.compile(r"/src/(\w+Test|integration|e2e)/")


def detect(site: Site) -> Detection | None:
    names = [name for name in PROJECT_FILES if (site.folder / name).is_file()]
    if not (names and _sources(site)) or site.folder.name in ("buildSrc", "build-logic"):
        return None
    # A folder with settings of its own is another build.
    others = [each.parent for each in _files(site) if each.name in _SETTINGS and each.parent != site.folder]
    own = (each for each in project_folders(site) if not any(map(each.is_relative_to, others)))
    return Detection(3, (f"it has {names[0]}",), tuple(os.path.relpath(each, site.folder) for each in own))


def project_folders(site: Site) -> set[Path]:
    """One that its parent configures has no build file."""
    tops = (next((e.parent for e in each.parents if e.name == "src"), site.folder) for each in _sources(site))
    marked = (each.parent for each in _files(site) if each.name in PROJECT_FILES)
    return {each for each in (*tops, *marked) if each.is_relative_to(site.folder)}


def inspect(site: Site) -> Setup:
    sources = (f"/{each.relative_to(site.folder)}" for each in _sources(site))
    others = sorted({found[1] for each in sources if (found := _OTHER_TESTS.search(each))})
    setup = site.service(Jvms).inspect(site, find_gradle(site))
    return evolve(setup, steps=tuple(Step(f"gradle {name}") for name in others))


def _files(site: Site) -> list[Path]:
    named = (site.root / path for path in site.files() if path.endswith((*SUFFIXES, *PROJECT_FILES)))
    return [each for each in named if each.is_relative_to(site.folder)]


def _sources(site: Site) -> list[Path]:
    return [each for each in _files(site) if each.suffix in SUFFIXES]


def find_gradle(site: Site) -> BuildTool:
    """The project's wrapper, unless it would have to download a Gradle and there is one already."""
    variables, settings = site.environment, site.folder / "gradle/wrapper/gradle-wrapper.properties"
    installed = shutil.which("gradle", path=variables.get("PATH", ""))
    if (site.folder / "gradlew").is_file() and settings.is_file():
        wanted = re.findall(r"gradle-([\w.-]+?)-(?:bin|all)\.zip", decode(settings.read_bytes()))
        home = Path(variables.get("GRADLE_USER_HOME") or f"{variables.get('HOME', '')}/.gradle")
        if wanted and (not installed or any(home.glob(f"wrapper/dists/gradle-{wanted[-1]}-*/*/*.ok"))):
            return BuildTool("gradle", site.folder / "gradlew", wanted[-1], ("./gradlew", "test"), _INSTALL)
    if not installed:
        return BuildTool("gradle", None, None, ("gradle", "test"), _INSTALL)
    launchers = (each.stem for each in Path(installed).resolve().parents[1].glob("lib/gradle-launcher-*.jar"))
    version = next(launchers, "unknown").removeprefix("gradle-launcher-")
    return BuildTool("gradle", Path(installed), version, ("gradle", "test"), _INSTALL)
