"""One verification's dealings with the team's stores."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cache, partial

from covledger.api import Setting
from covledger.api.services import Setup
from covledger_testrun_api import Suite
from covledger_verify_api.sharing import Exchange, Occasion

from ..answer.records import Verification
from ..attempt import Attempt
from ..bench import Bench
from ..change import Change
from .parcels import pack_parcel
from .portable import leak

_WANTED = Setting("shared_store", "", "")
_NO_PLUGIN = "shared_store is set, but no loaded plugin shares runs. Install covledger's plugins/team."


class Visits:
    def __init__(self, bench: Bench, change: Change, setups: Mapping[Suite, Setup]) -> None:
        self._bench, self._change, context = bench, change, bench.context
        facts = ascii(sorted((suite.name, setup.fingerprint) for suite, setup in setups.items()))
        toolchain = hashlib.sha256(facts.encode()).hexdigest()[:12]
        occasion = Occasion(context, change.base.commit, toolchain, change.default_branch is not None)
        exchanges = context.registry.declared(Exchange).values()
        self._visits = [visit for each in exchanges if (visit := each.visit(occasion))]
        self.notes = [_NO_PLUGIN] if not exchanges and context.environment.setting(_WANTED) else []

    def __bool__(self) -> bool:
        return bool(self._visits)

    def pull(self) -> None:
        self.notes += filter(None, [each.pull() for each in self._visits])

    def push(self, attempts: Sequence[Attempt], answer: Verification) -> None:
        """Only a commit's own run, in which every suite has told of every test."""
        bench, status = self._bench, self._bench.context.checkout.status()
        is_whole = bool(attempts) and all(each.is_sound for each in attempts)
        if not (bench.is_commit and status.head and is_whole):
            return
        if self._visits and (file := next(filter(None, (leak(bench, each.ledger) for each in attempts)), None)):
            self.notes.append(f"This run cannot be shared: a test's id holds a key from {file}. Give that test `ids`.")
            return
        branch = self._change.default_branch or status.branch
        pack = cache(partial(pack_parcel, bench, status.head, branch, attempts, answer))
        is_news = any(each.runs for each in attempts)
        self.notes += filter(None, [each.push(status.head, pack, is_news=is_news) for each in self._visits])
