"""The hooks. Each takes no argument and yields records."""

from collections.abc import Iterable
from typing import Any

import pluggy

from .._languages.language import Language
from .._options import Option
from .._settings import Setting
from .declarations import (
    BaselineResolver,
    Extension,
    Lookalike,
    Migration,
    Operation,
    ReportFormat,
    ReviewTask,
    Runner,
    Service,
    Subscriber,
    Transport,
    Worker,
)

hookspec = pluggy.HookspecMarker("covledger")
hookimpl = pluggy.HookimplMarker("covledger")


@hookspec
def covledger_report_formats() -> Iterable[ReportFormat]:
    """Formats of coverage report that the plugin reads."""
    raise NotImplementedError


@hookspec
def covledger_lookalikes() -> Iterable[Lookalike]:
    """Files that a refusal can name."""
    raise NotImplementedError


@hookspec
def covledger_baseline_resolvers() -> Iterable[BaselineResolver]:
    """Kinds of baseline that a change can be compared with."""
    raise NotImplementedError


@hookspec
def covledger_review_tasks() -> Iterable[ReviewTask]:
    """Tasks of `coverage_review`."""
    raise NotImplementedError


@hookspec
def covledger_runners() -> Iterable[Runner]:
    """Test runners."""
    raise NotImplementedError


@hookspec
def covledger_languages() -> Iterable[Language]:
    """Languages: the roles of their files, their statements and their graph queries."""
    raise NotImplementedError


@hookspec
def covledger_transports() -> Iterable[Transport]:
    """Routes mounted in the daemon, and commands that talk to them."""
    raise NotImplementedError


@hookspec
def covledger_operations() -> Iterable[Operation[Any, Any]]:
    """Operations, with the surfaces that each appears on."""
    raise NotImplementedError


@hookspec
def covledger_services() -> Iterable[Service]:
    """Implementations of protocols that other plugins ask for by type."""
    raise NotImplementedError


@hookspec
def covledger_migrations() -> Iterable[Migration]:
    """The steps that make the plugin's own tables, oldest first."""
    raise NotImplementedError


@hookspec
def covledger_workers() -> Iterable[Worker]:
    """Background work."""
    raise NotImplementedError


@hookspec
def covledger_subscribers() -> Iterable[Subscriber]:
    """Reactions to events."""
    raise NotImplementedError


@hookspec
def covledger_settings() -> Iterable[Setting[Any]]:
    """The operator's settings that the plugin reads."""
    raise NotImplementedError


@hookspec
def covledger_options() -> Iterable[Option[Any]]:
    """Keys of a repository's options."""
    raise NotImplementedError


@hookspec
def covledger_extensions() -> Iterable[Extension]:
    """Records that other plugins define and ask for."""
    raise NotImplementedError


RECORD_TYPES: dict[str, type] = {
    "covledger_report_formats": ReportFormat,
    "covledger_lookalikes": Lookalike,
    "covledger_baseline_resolvers": BaselineResolver,
    "covledger_review_tasks": ReviewTask,
    "covledger_runners": Runner,
    "covledger_languages": Language,
    "covledger_transports": Transport,
    "covledger_operations": Operation,
    "covledger_services": Service,
    "covledger_migrations": Migration,
    "covledger_workers": Worker,
    "covledger_subscribers": Subscriber,
    "covledger_settings": Setting,
    "covledger_options": Option,
    "covledger_extensions": Extension,
}
