"""Whose word approves a command."""

from covledger.api import Context, Setting

APPROVAL = Setting(
    "approval", "`agent`, or `confirm`: a person must approve each command.", "agent", choices=("agent", "confirm")
)


def needs_a_person(context: Context) -> bool:
    """A caller may ask for more care than its daemon, and never for less."""
    return "confirm" in (context.settings.of(APPROVAL), context.environment.setting(APPROVAL))
