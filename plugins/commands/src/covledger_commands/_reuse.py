"""All that a run depended on, by which a later call knows that the same would come of running again."""

import hashlib
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from attrs import frozen

from covledger.api import Contents, Context, Environment, is_code

_WRITTEN_BY_PEOPLE = re.compile(r"(?:^|/)\.env[^/]*$|\.(?:env|ini|cfg|conf|toml|ya?ml|properties)$")


@frozen
class Inputs:
    """As they were at one moment."""

    contents: Contents
    ignored: Mapping[str, str]
    artifacts: tuple[str, ...]
    """Those inside the checkout, from its top."""
    surroundings: tuple[str | None, ...]
    """The commit, the branch and the environment."""

    @classmethod
    def now(cls, context: Context, artifacts: Sequence[Path], environment: Environment) -> "Inputs":
        checkout = context.checkout
        inside = (
            path.relative_to(checkout.root).as_posix() for path in artifacts if path.is_relative_to(checkout.root)
        )
        surroundings = checkout.status().head, checkout.status().branch, environment.digest()
        return cls(checkout.contents(), checkout.ignored(), tuple(inside), surroundings)

    def is_output(self, path: str) -> bool:
        is_tracked = path in self.contents.ids and path not in self.contents.untracked
        return any(path == each or (path.startswith(f"{each}/") and not is_tracked) for each in self.artifacts)

    def digest(self) -> str:
        ignored = sorted(item for item in self.ignored.items() if not self.is_output(item[0]))
        facts = self.contents.digest(self.is_output), ignored, self.surroundings
        return hashlib.sha256(ascii(facts).encode()).hexdigest()

    def doubtful(self, ignored_after: Mapping[str, str]) -> Collection[str]:
        """The ignored files that changed during the run, and that a person is as likely to have edited as the run."""
        changed = (path for path, stamp in self.ignored.items() if ignored_after.get(path) != stamp)
        return [
            path for path in changed if (is_code(path) or _WRITTEN_BY_PEOPLE.search(path)) and not self.is_output(path)
        ]
