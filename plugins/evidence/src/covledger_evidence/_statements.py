"""Keeping what mutants have shown of each text's statements."""

from collections.abc import Mapping

import msgspec
from attrs import evolve

from covledger.api import Context
from covledger_evidence_api import Judgement

from ._recorded import Judged, tests_digest

_MOST_TEXTS = 5
_OF_A_FILE = "FROM judged_statements WHERE checkout_path = ? AND path = ?"


def keep(context: Context, ids: Mapping[str, str], files: Mapping[str, Judgement]) -> None:
    """They join those of the same text under the same tests."""
    root, tests = str(context.checkout.root), tests_digest(context.checkout.roles, ids)
    with context.project.database.write() as session:
        for path in files.keys() & ids.keys():
            rows = session.rows(f"SELECT data {_OF_A_FILE}", root, path)
            texts = [each for (data,) in rows for each in msgspec.json.decode(data, type=list[Judged])]
            new = files[path]
            for old in (each.judgement for each in texts if (each.blob, each.tests) == (ids[path], tests)):
                judged = {each.lines for each in new.statements if each.state != "not_judged"}
                left = [each for each in old.statements if each.lines not in judged]
                statements = {each.lines: each for each in (*new.statements, *left)}
                new = evolve(new, statements=list(statements.values()), is_whole=new.is_whole or old.is_whole)
            texts = [Judged(ids[path], tests, new), *(each for each in texts if each.blob != ids[path])]
            session.rows(f"DELETE {_OF_A_FILE}", root, path)
            data = msgspec.json.encode(texts[:_MOST_TEXTS])
            session.rows("INSERT INTO judged_statements VALUES (?, ?, ?)", root, path, data)


def kept(context: Context) -> dict[str, list[Judged]]:
    with context.project.database.read() as session:
        asked = "SELECT path, data FROM judged_statements WHERE checkout_path = ?"
        rows = session.rows(asked, str(context.checkout.root))
    return {path: msgspec.json.decode(data, type=list[Judged]) for path, data in rows}
