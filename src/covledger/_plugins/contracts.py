"""Finding a service's protocol by its name alone, whichever installed plugin defines it."""

import importlib
import importlib.util


def find_protocol(name: str) -> object | None:
    """A plugin's contract is the module that has its own module's name with `_api` added."""
    if not name[:1].isupper():
        return None
    from .discovery import installed_plugins

    for plugin in installed_plugins():
        contract = f"{plugin.target.partition(':')[0].partition('.')[0]}_api"
        if importlib.util.find_spec(contract) and (found := getattr(importlib.import_module(contract), name, None)):
            return found  # type: ignore[no-any-return]
    return None
