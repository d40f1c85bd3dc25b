"""The commits that edited a file, a folder or an entity, and those that wrote its present lines."""

from collections import Counter
from collections.abc import Mapping

from attrs import frozen

from covledger.api import quote
from covledger_evidence_api import EvidenceError, path_policy

from . import _digging
from ._changes import Changes
from ._past import Past
from ._stored import place


@frozen
class Authorship:
    name: str
    edits: Mapping[str, tuple[int, int]]
    """By commit, the lines that it added there and deleted."""
    lines: Mapping[str, int] | None
    """By commit, the present lines that it last edited. A folder's are not counted."""


def of_path(past: Past, sha: str, path: str) -> Authorship:
    path = path.removeprefix("./").rstrip("/")
    if (
        path.startswith("/")
        or ".." in path.split("/")
        or "\0" in path
        or "sensitive" in (path_policy(path), path_policy(path + "/"))
    ):
        raise EvidenceError("invalid_input", "Give a path from the repository's top, of no sensitive file.")
    is_file = _digging.read_blob(past.index, sha, path) is not None
    if not (edits := _digging.edits_of_path(past.index, sha, path or ".", follow=is_file)):
        raise EvidenceError(
            "not_found", f"No commit up to {past.name(sha)} has {quote(path)}. graph_query finds files."
        )
    lines = Counter(each.sha for each in _digging.blame(past.index, sha, path, None)) if is_file else None
    return Authorship(path, edits, lines)


def of_entity(past: Past, changes: Changes, sha: str, name: str) -> Authorship:
    """Git follows its lines within a file, and the lineage from one file to the next."""
    entity = place(past.index.graph.find(sha, name))
    if entity.kind == "file":
        return of_path(past, sha, entity.path)
    line = {each: at for at, each in enumerate(changes.chain(sha))}
    moves = (each for each in changes.follow(entity.id, line, line[sha]).earlier if each.change.relation == "moved_to")
    stays = [(sha, entity), *((each.step.old, each.change.old) for each in moves if each.change.old)]
    edits: dict[str, tuple[int, int]] = {}
    for commit, each in stays:
        edits = (
            _digging.edits_of_lines(past.index, commit, each.path, range(each.start_line, each.end_line + 1)) | edits
        )
    blamed = _digging.blame(past.index, sha, entity.path, range(entity.start_line, entity.end_line + 1))
    return Authorship(entity.qualified_name, edits, Counter(each.sha for each in blamed))
