"""The `cargo` plugin: runs `cargo test`."""

from collections.abc import Iterator
from importlib import import_module

from covledger.api import Extension, Runner, hookimpl


@hookimpl
def covledger_runners() -> Iterator[Runner]:
    from ._manifests import detect
    from ._options import OPTIONS
    from ._toolchain import inspect

    yield Runner(
        name="cargo",
        summary="cargo test, on stable Rust",
        suffixes=(".rs",),
        project_files=("Cargo.toml",),
        detect=detect,
        inspect=inspect,
        run=lambda job: import_module("._run", __name__).run(job),
        options=OPTIONS,
        typed_as="cargo test",
        traces="files",
        mutates="cargo",
    )


@hookimpl
def covledger_extensions() -> Iterator[Extension]:
    from covledger_mutation_api import Harness

    yield Harness("cargo", lambda batch: import_module("._trials", __name__).open_rig(batch))
