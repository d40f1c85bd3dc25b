"""The keys of a repository's options that `verify` reads. Each accepts something, with a reason."""

from collections.abc import Mapping

from covledger.api import Option, read_reasons

Reasons = Option[Mapping[str, str]]

NOT_RUN: Reasons = Option("not_run", "Folders, languages and steps that `verify` may do without.", read_reasons, {})
REMOVED_TESTS: Reasons = Option("removed_tests", "Tests that may stop running, or not begin to.", read_reasons, {})
OLD_FAILURES: Reasons = Option(
    "old_failures", "Tests that may go on failing as they did at the base.", read_reasons, {}
)
