"""A bounded picture of a value that tests share, to notice when one of them alters it."""

from __future__ import annotations

import sys
from collections import deque
from functools import cache
from itertools import islice
from typing import Any

from covledger_bytecode import is_installed

_MOST_PARTS = 500
PLAIN = (str, bytes, int, float, bool, type(None))
COLLECTIONS = (list, tuple, set, frozenset, deque)
# What one test takes from these, or waits for in them, is worked out while it runs and then serves the others.
_UNDER_WAY = ("Future", "Task", "Queue", "generator")


@cache
def is_projects(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None)
    return isinstance(file, str) and not is_installed(file)


def picture(value: object) -> list[object]:
    """Of plain data and the project's own objects. A library's keep records of their own, which every test alters.

    Only the built-in types' methods are called, so none of the project's code runs.
    """
    found: list[object] = []
    left: deque[Any] = deque([value])
    while left and len(found) < _MOST_PARTS:
        kind = type(part := left.popleft())
        room = max(_MOST_PARTS - len(found) - len(left), 0)
        if kind in PLAIN:
            # NaN differs from itself.
            found.append(repr(part) if kind is float else part)
        elif issubclass(kind, dict):
            found.append(dict.__len__(part))
            left.extend(each for pair in islice(dict.items(part), room) for each in pair)
        elif kind in COLLECTIONS:
            found.append(len(part))
            left.extend(islice(part, room))
        else:
            found.append(object() if kind.__name__ in _UNDER_WAY else kind.__name__)
            if is_projects(kind.__module__) and kind.__dictoffset__:
                left.append(dict(object.__getattribute__(part, "__dict__")))
    return found


def is_plain(value: object, depth: int = 4) -> bool:
    """Whether it is data whose picture shows all of it. A lone name or `None` stands for something elsewhere."""
    if type(value) not in (dict, *COLLECTIONS):
        return type(value) in PLAIN and depth < 4
    parts: Any = value.values() if isinstance(value, dict) else value
    return depth > 0 and len(parts) < _MOST_PARTS and all(is_plain(each, depth - 1) for each in parts)
