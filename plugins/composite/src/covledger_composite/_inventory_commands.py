"""The declarations of `covledger inventory build` and `covledger inventory schema`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from attrs import frozen

from covledger.api import Answer, Arg, Command, Context, Flag, Line, Operation

from ._names import INVENTORY, REGIONS

DEFAULT_OUTPUT = "coverage-inventory.json"


@frozen
class BuildRequest:
    reports: Annotated[tuple[str, ...], Arg("Reports of a full run, each as [COMPONENT[/VARIANT]=]PATH.", 1, 99)]
    output: Annotated[str | None, Arg(f"Where to write it. Default: {DEFAULT_OUTPUT} at the repository's top.")] = None
    aliases: Annotated[
        tuple[str, ...], Arg("A copy that counts as its source. Both are from the repository's top. May be repeated.")
    ] = ()
    catalogue: Annotated[
        tuple[str, ...], Arg("Files to list but not count, as tests are, in .gitignore's syntax. May be repeated.")
    ] = ()
    json: bool = False


@frozen
class SchemaRequest:
    kind: Annotated[Literal["inventory", "regions"], Arg("Which file format.")] = "inventory"
    json: bool = False


@frozen
class Printed:
    lines: Sequence[Line]


def _build(context: Context, request: BuildRequest) -> Answer[Printed]:
    from ._building import build

    return Answer(Printed(build(context, request)))


def _schema(context: Context, request: SchemaRequest) -> Answer[Printed]:
    file = Path(__file__).with_name("schemas") / f"{REGIONS if request.kind == 'regions' else INVENTORY}.json"
    return Answer(Printed(file.read_text("utf-8").splitlines()))


OPERATIONS: tuple[Operation[Any, Any], ...] = (
    Operation(
        name="inventory_build",
        summary="Derive a composite's inventory from the reports of a full run, and the sources.",
        input=BuildRequest,
        output=Printed,
        effect="write",
        handler=_build,
        render=lambda printed: printed.lines,
        command=Command(
            "inventory build",
            (
                Flag("REPORT", "reports"),
                Flag("-o --output", "output", metavar="PATH", is_path=True),
                Flag("--alias", "aliases", metavar="COPY=SOURCE"),
                Flag("--catalogue", "catalogue", metavar="PATTERN"),
            ),
            help="Derive a composite's inventory from the reports of a full run, and the sources. A REPORT is a path, "
            "or names its component and variant, as in rust/wasm=target/wasm.json.",
            local=True,
        ),
    ),
    Operation(
        name="inventory_schema",
        summary="Print the JSON Schema of an inventory, or of a regions report.",
        input=SchemaRequest,
        output=Printed,
        effect="read",
        handler=_schema,
        render=lambda printed: printed.lines,
        command=Command("inventory schema", (Flag("KIND", "kind"),), local=True),
    ),
)
