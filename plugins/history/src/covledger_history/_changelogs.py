"""The entries of a project's changelogs, and those of them that speak of a commit."""

import functools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal

from covledger.api import clip
from covledger_evidence_api import Words, path_policy

from . import _digging, _git
from ._past import Past
from ._stored import Commit

_MOST_FILES, _LONGEST, _FEW_ENTRIES, _SMALL_MERGE = 8, 320, 3, 12
_BULLET = re.compile(r"[-*+]\s+")
_RULE = re.compile(r"([-=~^#*+])\1{2,}\s*")
_VERSION_HEADING = re.compile(r"(?i)(?:#+ *)?(?:[\w-]+ )?[`\[]?v?(\d+(?:\.\d+)+[\w.+-]*)")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()\s]*\)| ?<https?://[^<>\s]*>")
_REFERENCE = re.compile(r"(?i)\((?:see |pull request |issue |[0-9a-f]{7}\b|#)[^()]*\)")
_NO_NEWS = re.compile(r"(?i)\W*(?:(?:un)?released?\b.{0,30}|compare changes\S*|\w+( \w+)?:?)\W*")
_WORD = re.compile(r"\w{4,}")


def entries(lines: Iterable[str]) -> Iterator[str]:
    """Each item of a list, with the lines that continue it, and each paragraph. Headings and thanks are left out."""
    entry, is_of_people = list[str](), False
    for line in (*lines, ""):
        if _RULE.fullmatch(line):
            entry = []
        elif entry and (not line.strip() or line.startswith("#") or _BULLET.match(line.lstrip())):
            if not _NO_NEWS.fullmatch(text := " ".join(" ".join(entry).split())):
                yield text
            entry = []
        if line.startswith("#"):
            is_of_people = line.rstrip().lower().endswith("contributors")
        elif line.strip() and not (is_of_people or line.startswith("..") or _RULE.fullmatch(line)):
            entry.append(_BULLET.sub("", line.lstrip(), count=1) if _BULLET.match(line.lstrip()) else line)


class Changelogs:
    def __init__(self, past: Past) -> None:
        self._past = past

    @functools.cached_property
    def _at_head(self) -> dict[str, list[str]]:
        """By path, the lines of those nearest the top."""
        files = self._past.index.graph.files(self._past.head)
        paths = sorted(filter(_is_changelog, files), key=lambda path: (path.count("/"), path))[:_MOST_FILES]
        return {path: _digging.read_text(self._past.index, self._past.head, path).splitlines() for path in paths}

    def added(self, old: str, new: str) -> list[tuple[str, str]]:
        """(path, entry). One that was only moved or reformatted is not new."""
        found: list[tuple[str, str]] = []
        for each in _git.changed_paths(self._past.index, old, new, rename_limit=1):
            if _is_changelog(each.path) and len(found) < 1000:
                before, after = (
                    list(entries(_digging.read_text(self._past.index, sha, path).splitlines()))
                    for sha, path in ((old, each.old_path or each.path), (new, each.path))
                )
                known = set(map(_words, before))
                new_ones = {_words(entry): entry for entry in after if _words(entry) not in known}
                found += [(each.path, entry) for entry in new_ones.values()]
        return found

    def show(self, entry: str) -> str:
        return clip(self._past.index.redact(_LINK.sub(lambda link: link[1] or "", entry), code=False), _LONGEST)

    def of(self, commit: Commit, names: Sequence[str]) -> list[Words]:
        """By the surest way that finds any."""
        merge = self._small_merge(commit)
        wanted = {each.lower() for each in _WORD.findall(" ".join((commit.subject, *names)))}
        for own in commit, merge:
            is_edited = own and own.parents and (own is merge or (own.size and own.size.decisions))
            added = self.added(own.parents[0], own.sha) if own and is_edited else []
            # A commit that writes a whole release's notes says little of any one change.
            if found := _closest(added, wanted, least=0 if len(added) <= _FEW_ENTRIES else 2):
                how: Literal["same_merge", "same_commit"] = "same_merge" if own is merge else "same_commit"
                return [Words(path, self.show(entry), how) for path, entry in found]
        numbers = "|".join([*commit.issues, *(merge.issues if merge else ())]) or "(?!)"
        cites = re.compile(rf"(?:#|:`|/(?:pull|issues)/)(?:{numbers})\b|\b{commit.sha[:7]}")
        every = ((path, entry) for path, lines in self._at_head.items() for entry in entries(lines))
        if found := _closest([each for each in every if cites.search(each[1])], wanted, least=0):
            return [Words(path, self.show(entry), "reference") for path, entry in found]
        found = _closest(self._of_release(commit), {each.lower() for each in names}, least=1)
        return [Words(path, self.show(entry), "name") for path, entry in found[:1]]

    def _small_merge(self, commit: Commit) -> Commit | None:
        """The one that brought it to the main line, unless that brought much else."""
        past = self._past
        sha = past.brought_by.get(past.ancestry.position[commit.sha], commit.sha)
        if sha == commit.sha or not past.knows((merge := past.commit(sha)).parents[0]):
            return None
        return merge if len(past.ancestry.between(merge.parents[0], sha)[0]) <= _SMALL_MERGE else None

    def _of_release(self, commit: Commit) -> list[tuple[str, str]]:
        tag, found = self._past.first_release(commit.sha), list[tuple[str, str]]()
        for path, lines in self._at_head.items() if tag else ():
            section, is_inside = [], False
            for line in lines:
                if tag and (heading := _VERSION_HEADING.match(line)):
                    is_inside = heading[1].removesuffix(".0") == tag.name.lstrip("vV").removesuffix(".0")
                elif is_inside:
                    section.append(line)
            found += [(path, entry) for entry in entries(section)]
        return found


def _words(entry: str) -> tuple[str, ...]:
    """Without its links and references, which are often edited later."""
    return tuple(_WORD.findall(_REFERENCE.sub("", _LINK.sub(lambda link: link[1] or "", entry))))


def _is_changelog(path: str) -> bool:
    return _git.is_changelog(path) and not path_policy(path)


def _closest(found: Sequence[tuple[str, str]], words: Collection[str], *, least: int) -> list[tuple[str, str]]:
    def shared(each: tuple[str, str]) -> int:
        return sum(word in words for word in set(_WORD.findall(each[1].lower())))

    distinct = {_words(each[1]): each for each in found}.values()
    return [each for each in sorted(distinct, key=shared, reverse=True)[:2] if shared(each) >= least]
