"""Whose word approves a command."""

import contextlib

from covledger.api import Context, CovledgerError, Setting, load_settings

APPROVAL = Setting(
    "approval", "`agent`, or `confirm`: a person must approve each command.", "agent", choices=("agent", "confirm")
)


def needs_a_person(context: Context) -> bool:
    """A caller may ask for more care than its daemon, and never for less."""
    return "confirm" in (context.settings.of(APPROVAL), context.environment.setting(APPROVAL))


def will_need_a_person(context: Context) -> bool:
    """By the settings file as it is now, which the next caller reads and a running daemon has not."""
    with contextlib.suppress(CovledgerError):
        return load_settings({"COVLEDGER_HOME": str(context.settings.home)}).of(APPROVAL) == "confirm"
    return False
