"""Where the tools that manage environments keep a project's.

It is worked out from their files. Asking one takes up to a second, and some make the environment when asked.
"""

import base64
import hashlib
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from io import StringIO
from pathlib import Path

from attrs import field, frozen
from dotenv import dotenv_values
from dotenv.variables import parse_variables

from covledger.api.services import Site

from ._documents import read_text, read_toml, table, text, value
from ._layout import upward

_CONDA_HOMES = ".conda miniconda3 anaconda3 miniforge3 mambaforge micromamba .local/share/mamba"


@frozen
class Manager:
    name: str
    folder: Path
    command: str
    """Run in that folder, it makes the environment or brings it up to date."""
    environment: Path | None = None
    """One that exists."""
    is_chosen: bool = False
    """The tool is set to use it, even if the project also has a `.venv`."""
    extra: str = ""
    group: str = ""
    """The command's flags that add an extra and a group of dependencies."""
    variables: Mapping[str, str] = field(factory=dict, eq=False)
    """Those that the tool sets for a program that it starts."""


@frozen
class _Place:
    """A folder that may be a project's top, and the user's own folders."""

    folder: Path
    variables: Mapping[str, str]
    project: Mapping[str, object]
    """Its pyproject.toml."""

    def has(self, name: str) -> bool:
        return (self.folder / name).is_file()

    @property
    def home(self) -> Path:
        return Path(self.variables.get("HOME") or self.variables.get("USERPROFILE") or Path.home())

    def path(self, given: str) -> Path:
        """A setting's value, which may be relative to the project or start with `~` or a variable."""
        given = re.sub(r"\$\{?(\w+)\}?", lambda found: self.variables.get(found[1], found[0]), given)
        return self.folder / re.sub(r"^~(?=/|$)", lambda _: str(self.home), given)

    def user_folder(self, kind: str, tool: str, variable: str) -> Path:
        """A tool's `CACHE`, `CONFIG` or `DATA`, as platformdirs places it, unless its own variable does."""
        if given := self.variables.get(variable):
            return self.path(given)
        usual = {"CACHE": ".cache", "CONFIG": ".config", "DATA": ".local/share"}[kind]
        if sys.platform == "darwin":
            usual = "Library/Caches" if kind == "CACHE" else "Library/Application Support"
        candidates = [Path(top, tool) for top in (self.variables.get(f"XDG_{kind}_HOME"), self.home / usual) if top]
        return next((each for each in candidates if each.is_dir()), candidates[0])


def is_environment(folder: Path) -> bool:
    return os.path.lexists(folder / "pyvenv.cfg") or os.path.lexists(folder / "conda-meta")


def find_manager(site: Site) -> Manager | None:
    """The nearest whose environment exists, or else the nearest. A linked worktree may take the main checkout's."""
    own = upward(site)
    of_main = [] if site.main == site.root else [site.main / each.relative_to(site.root) for each in own]
    places = (_Place(folder, site.environment, read_toml(folder / "pyproject.toml")) for folder in (*own, *of_main))
    nearest = None
    for place in places:
        for manager in filter(None, (tool(place) for tool in _TOOLS)):
            # The environment of a project further up is not that of one which has a lock file of its own.
            if manager.environment and (nearest is None or _place_in(site, nearest) == _place_in(site, manager)):
                return manager
            nearest = nearest or manager
    return nearest


def _place_in(site: Site, manager: Manager) -> Path:
    return manager.folder.relative_to(site.root if manager.folder.is_relative_to(site.root) else site.main)


def _first(candidates: Iterable[Path]) -> Path | None:
    return next(filter(is_environment, candidates), None)


def _newest_first(folders: Iterable[Path]) -> list[Path]:
    """By the version of Python in their names."""
    return sorted(folders, key=lambda each: list(map(int, re.findall(r"\d+", each.name))), reverse=True)


def _digest(folder: Path) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(os.path.normcase(folder))).digest()).decode()[:8]


def _uv(place: _Place) -> Manager | None:
    is_workspace = value(place.project, "tool", "uv", "workspace") is not None
    if not (is_workspace or (place.has("uv.lock") and place.has("pyproject.toml"))):
        return None
    given = place.variables.get("UV_PROJECT_ENVIRONMENT")
    found = _first([place.folder / (given or ".venv")])
    command = "uv sync --all-packages" if is_workspace else "uv sync"
    return Manager("uv", place.folder, command, found, bool(given), "--extra", "--group")


def _poetry(place: _Place) -> Manager | None:
    if not (place.has("poetry.lock") or table(place.project, "tool", "poetry")):
        return None
    user = place.user_folder("CONFIG", "pypoetry", "POETRY_CONFIG_DIR") / "config.toml"
    documents = read_toml(place.folder / "poetry.toml"), read_toml(user)

    def setting(*keys: str) -> str:
        given = place.variables.get("_".join(["POETRY", *keys]).upper().replace("-", "_"))
        values = given, *(value(each, *keys) for each in documents)
        return next((str(each) for each in values if each is not None), "")

    cache = setting("cache-dir") or str(place.user_folder("CACHE", "pypoetry", "POETRY_CACHE_DIR"))
    data = str(place.user_folder("DATA", "pypoetry", "POETRY_HOME"))
    given = setting("virtualenvs", "path") or "{cache-dir}/virtualenvs"
    home, digest = place.path(given.replace("{cache-dir}", cache).replace("{data-dir}", data)), _digest(place.folder)
    # `poetry env use` notes its choice there.
    used = [
        home / f"{name}-py{text(choice, 'minor')}"
        for name, choice in read_toml(home / "envs.toml").items()
        if name.endswith(digest)
    ]
    shuns_venv = setting("virtualenvs", "in-project").lower() in ("false", "0")
    inside = [] if shuns_venv else [place.folder / ".venv"]
    found = _first([*inside, *used, *_newest_first(home.glob(f"*-{digest}-py*"))])
    return Manager("Poetry", place.folder, "poetry install", found, shuns_venv, "--extras", "--with")


def _pdm(place: _Place) -> Manager | None:
    if not (place.has("pdm.lock") or place.has(".pdm-python")):
        return None
    python = place.variables.get("PDM_PYTHON") or read_text(place.folder / ".pdm-python").strip()
    chosen = _first(list(place.path(python).parents)[:2]) if python else None
    found = chosen or _first([place.folder / ".venv"])
    return Manager("PDM", place.folder, "pdm install", found, bool(chosen), "--group", "--group")


def _pipenv(place: _Place) -> Manager | None:
    if not place.has("Pipfile"):
        return None
    data = place.variables.get("XDG_DATA_HOME") or "~/.local/share"
    home = place.path(place.variables.get("WORKON_HOME") or f"{data}/virtualenvs")
    candidates = [place.folder / ".venv"]
    if named := read_text(place.folder / ".venv").strip():
        candidates.append(place.path(named) if "/" in named else home / named)
    # Each environment names its project.
    links = sorted(home.glob("*/.project"))
    candidates += (link.parent for link in links if os.path.realpath(read_text(link).strip()) == str(place.folder))
    return Manager("Pipenv", place.folder, "pipenv install --dev", _first(candidates), variables=_dotenv(place))


def _dotenv(place: _Place) -> dict[str, str]:
    if place.variables.get("PIPENV_DONT_LOAD_ENV"):
        return {}
    found = dict[str, str]()
    # The library would fill in ${NAME} from the daemon's variables, and not from the caller's.
    for name, given in dotenv_values(stream=StringIO(read_text(place.folder / ".env")), interpolate=False).items():
        if given is not None:
            found[name] = "".join(each.resolve({**place.variables, **found}) for each in parse_variables(given))
    return found


def _hatch(place: _Place) -> Manager | None:
    declared = table(read_toml(place.folder / "hatch.toml"), "envs") or table(place.project, "tool", "hatch", "envs")
    # Those for the docs or a linter say nothing of where the tests run.
    wanted = [name for name in ("hatch-test", "test", "tests", "default") if name in declared]
    if not (wanted or text(place.project, "build-system", "build-backend") == "hatchling.build"):
        return None
    names = dict.fromkeys([*(name for name in wanted if name != "default"), "hatch-test", "default"])
    # One with its own list of dependencies is where the project's tests run. `hatch test` makes one for any project.
    if "pytest" in str(declared.get("default")) and wanted == ["default"]:
        names = dict.fromkeys(["default", *names])
    places = {each: name for name in names for each in _hatch_environments(place, name, table(declared, name))}
    found = _first(places)
    if not (wanted or found):
        return None
    name = next(iter(wanted), "hatch-test")
    command = "hatch test" if name == "hatch-test" else f"hatch run {name}:python --version"
    variables = _hatch_variables(place, declared, places[found]) if found else {}
    return Manager("Hatch", place.folder, command, found, variables=variables)


def _hatch_variables(place: _Place, declared: Mapping[str, object], name: str) -> dict[str, str]:
    """From the nearest environment that has any. Those with a field that only Hatch can fill are left out."""
    for _ in declared:
        settings = table(declared, name)
        if "env-vars" in settings or settings.get("detached") or name == "hatch-test":
            break
        name = text(settings, "template") or "default"
    written = table(declared, name, "env-vars")
    values = {key: re.sub(r"{root(?::real)?}", lambda _: str(place.folder), str(each)) for key, each in written.items()}
    return {key: each for key, each in values.items() if "{" not in each}


def _hatch_environments(place: _Place, name: str, settings: Mapping[str, object]) -> Iterator[Path]:
    if given := text(settings, "path"):
        yield place.path(given)
    file = place.variables.get("HATCH_CONFIG") or place.user_folder("CONFIG", "hatch", "") / "config.toml"
    folders = table(read_toml(Path(file)), "dirs")
    data = place.user_folder("DATA", "hatch", "HATCH_DATA_DIR")
    if text(folders, "data") and "HATCH_DATA_DIR" not in place.variables:
        data = place.path(text(folders, "data"))
    home = place.path(text(folders, "env", "virtual") or str(data / "env" / "virtual"))
    project = re.sub(r"[-_.]+", "-", text(place.project, "project", "name")).lower()
    is_flat = home.is_relative_to(place.folder) or home == place.home / ".virtualenvs"
    for folder in [home] if is_flat else home.glob(f"*/{_digest(place.folder)}"):
        yield folder / ((project or folder.parent.name) if name == "default" else name)
        # A matrix gives names such as test.py3.12, and in the default environment py3.12.
        yield from _newest_first(folder.glob("py3*" if name == "default" else f"{name}.*"))


def _conda(place: _Place) -> Manager | None:
    file = next(filter(place.has, ("environment.yml", "environment.yaml")), None)
    content = read_text(place.folder / file) if file else ""
    if not (file and re.search(r"(?m)^dependencies:", content)):
        return None
    said = dict(re.findall(r"""(?m)^(name|prefix):[ \t]*["']?([^\s#"']+)""", content))
    candidates = [place.path(said["prefix"])] if "prefix" in said else []
    if name := said.get("name"):
        candidates[:0] = (each for each in _conda_environments(place, name) if each.name == name)
    found = _first(candidates)
    words = ["conda", "env", "update" if found else "create", "--file", file, *([] if said else ["--prefix", ".venv"])]
    return Manager("conda", place.folder, shlex.join(words), found)


def _conda_environments(place: _Place, name: str) -> Iterator[Path]:
    given = place.variables.get
    for variable in ("CONDA_ENVS_PATH", "CONDA_ENVS_DIRS"):
        yield from (place.path(each) / name for each in given(variable, "").split(os.pathsep) if each)
    roots = [Path(each) for each in (given("MAMBA_ROOT_PREFIX"), given("CONDA_PREFIX")) if each]
    roots += (place.home / each for each in _CONDA_HOMES.split())
    yield from (root / "envs" / name for root in roots)
    # conda and mamba list there each one that they make.
    yield from map(Path, read_text(place.home / ".conda" / "environments.txt").splitlines())


_TOOLS: tuple[Callable[[_Place], Manager | None], ...] = (_uv, _pdm, _poetry, _pipenv, _hatch, _conda)
