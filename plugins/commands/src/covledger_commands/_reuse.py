"""All that a run depended on, by which a later call knows that the same would come of running again."""

import hashlib
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from attrs import frozen

from covledger.api import Contents, Context, Environment, Roles

_WRITTEN_BY_PEOPLE = re.compile(r"(?:^|/)\.env[^/]*$|\.(?:env|ini|cfg|conf|toml|ya?ml|properties)$")
_PROJECT_FILE = re.compile(r"(?:^|(?<=/))(?:package\.json|pyproject\.toml|setup\.py|requirements\.txt)$")
_SITE = "lib/*/site-packages"
# Each is written by any install. `Checkout.ignored` leaves out what lies below.
_RECEIPTS = (f"*/{_SITE}", "node_modules/.package-lock.json", "node_modules/.modules.yaml", "node_modules/.yarn-*")


def _installs(root: Path, paths: Collection[str], variables: Mapping[str, str]) -> list[str]:
    """When packages were last installed for the checkout's projects, or in the activated environment."""
    folders = {"", *(path[: found.start()] for path in paths if (found := _PROJECT_FILE.search(path)))}
    receipts = [each for folder in folders for pattern in _RECEIPTS for each in (root / folder).glob(pattern)]
    activated = filter(None, map(variables.get, ("VIRTUAL_ENV", "CONDA_PREFIX")))
    receipts += [each for prefix in activated for each in Path(prefix).glob(_SITE)]
    return sorted(f"{each} {each.lstat().st_mtime_ns}" for each in receipts)


@frozen
class Inputs:
    """As they were at one moment."""

    contents: Contents
    ignored: Mapping[str, str]
    artifacts: tuple[str, ...]
    """Those inside the checkout, from its top."""
    surroundings: tuple[str | None, ...]
    """The commit, the branch, the variables and the installed packages."""

    @classmethod
    def now(cls, context: Context, artifacts: Sequence[Path], environment: Environment) -> "Inputs":
        checkout = context.checkout
        inside = (
            path.relative_to(checkout.root).as_posix() for path in artifacts if path.is_relative_to(checkout.root)
        )
        surroundings = checkout.status().head, checkout.status().branch, environment.digest()
        contents = checkout.contents()
        installs = _installs(checkout.root, contents.ids, environment.variables)
        return cls(contents, checkout.ignored(), tuple(inside), (*surroundings, *installs))

    def is_output(self, path: str) -> bool:
        is_tracked = path in self.contents.ids and path not in self.contents.untracked
        return any(path == each or (path.startswith(f"{each}/") and not is_tracked) for each in self.artifacts)

    def digest(self) -> str:
        ignored = sorted(item for item in self.ignored.items() if not self.is_output(item[0]))
        facts = self.contents.digest(self.is_output), ignored, self.surroundings
        return hashlib.sha256(ascii(facts).encode()).hexdigest()

    def doubtful(self, ignored_after: Mapping[str, str], roles: Roles) -> Collection[str]:
        """The ignored files that changed during the run, and that a person is as likely to have edited as the run."""
        changed = (path for path, stamp in self.ignored.items() if ignored_after.get(path) != stamp)
        return [
            path
            for path in changed
            if (roles.is_code(path) or _WRITTEN_BY_PEOPLE.search(path)) and not self.is_output(path)
        ]
