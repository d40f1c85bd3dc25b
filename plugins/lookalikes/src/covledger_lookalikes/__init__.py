"""The `lookalikes` plugin: what a refused report is, and how to get one that can be read."""

from collections.abc import Iterator

from covledger.api import Lookalike, hookimpl


@hookimpl
def covledger_lookalikes() -> Iterator[Lookalike]:
    from ._extras import EXTRAS
    from ._relatives import RELATIVES

    yield from (*EXTRAS, *RELATIVES)
