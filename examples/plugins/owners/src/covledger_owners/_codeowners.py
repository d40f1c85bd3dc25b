"""Who owns a path, by GitHub's rules."""

import re

from pathspec import GitIgnoreSpec

from covledger.api import source_lines

PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
"""The first that exists counts."""


class CodeOwners:
    def __init__(self, text: bytes) -> None:
        rows = (re.findall(r"(?:\\.|\S)+", re.sub(r"(^|\s)#.*", "", line)) for line in source_lines(text))
        self._rules: list[tuple[str, GitIgnoreSpec, list[str]]] = [
            (row[0], GitIgnoreSpec.from_lines(row[:1]), row[1:]) for row in rows if row
        ]

    def of(self, path: str) -> list[str]:
        """The last rule that fits decides."""
        for pattern, spec, owners in reversed(self._rules):
            # Unlike in .gitignore, `docs/*` leaves out the folders in docs.
            too_deep = pattern.endswith("/*") and spec.match_file(path.rpartition("/")[0])
            if spec.match_file(path) and not too_deep:
                return owners
        return []
