"""Who owns a path, by GitHub's rules."""

import contextlib
import re

from pathspec import GitIgnoreSpec

from covledger.api import source_lines

PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
"""The first that exists counts."""


class CodeOwners:
    def __init__(self, text: bytes) -> None:
        rows = (re.findall(r"(?:\\.|\S)+", re.sub(r"(^|\s)#.*", "", line)) for line in source_lines(text))
        self._rules: list[tuple[str, GitIgnoreSpec, list[str]]] = []
        for pattern, *owners in filter(None, rows):
            # GitHub, too, passes over a line that is no pattern.
            with contextlib.suppress(ValueError, re.error):
                self._rules.append((pattern, GitIgnoreSpec.from_lines([pattern]), owners))

    def of(self, path: str) -> list[str]:
        """The last rule that fits decides."""
        for pattern, spec, owners in reversed(self._rules):
            # Unlike in .gitignore, `docs/*` leaves out the folders in docs.
            too_deep = (
                pattern.endswith("/*") and not pattern.endswith("**/*") and spec.match_file(path.rpartition("/")[0])
            )
            if spec.match_file(path) and not too_deep:
                return owners
        return []
