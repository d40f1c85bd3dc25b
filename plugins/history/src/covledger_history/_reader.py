"""What the handlers read from. Each piece loads on first use, and never changes after that."""

from functools import cached_property

from covledger_evidence_api import Index, Shelf

from ._catalogue import Catalogue
from ._changes import Changes
from ._events import Events
from ._inflections import Inflection, inflections
from ._past import Past
from ._threads import Threads


class Reader:
    def __init__(self, index: Index, shelf: Shelf) -> None:
        self.index, self.past = index, Past(index, shelf)
        self.events = Events(self.past, lambda: self.changes)

    @cached_property
    def changes(self) -> Changes:
        return Changes(self.past)

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.past, self.changes, self.events)

    @cached_property
    def threads(self) -> Threads:
        return Threads(self.past, self.events)

    @cached_property
    def inflections(self) -> list[Inflection]:
        return inflections(self.past.commits[: self.past.outline.reached])

    def warm(self) -> None:
        self.events.find([""], {})
        _ = self.catalogue, self.threads, self.inflections, self.past.main_line, self.past.shipped_in
        _ = self.changes.named
