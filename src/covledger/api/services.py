"""What the hooks' records are given and return, which `services.pyi` lists, and each service's protocol by name."""

from .._lazy import export_lazily
from .._plugins.contracts import find_protocol

export_lazily(globals(), otherwise=find_protocol)
