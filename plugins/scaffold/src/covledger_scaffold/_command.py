"""The command, its arguments and its answer."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from attrs import frozen

from covledger.api import Answer, Arg, Command, Context, Flag, Line, Operation, Styled


@frozen
class Request:
    kind: Annotated[str, Arg("What the plugin adds.")]
    name: Annotated[str, Arg("Lower-case words, joined by hyphens.")]
    language: Annotated[str | None, Arg("For a runner: the language whose toolchain it builds on.")] = None
    json: Annotated[bool, Arg("Print JSON.", advertised=False)] = False


@frozen
class Written:
    folder: str
    files: tuple[str, ...]
    as_json: bool


def _handle(context: Context, request: Request) -> Answer[Written]:
    from ._writing import write_plugin

    folder, files = write_plugin(context, request.kind, request.name, request.language)
    return Answer(Written(str(folder), files, request.json))


def _render(written: Written) -> Iterator[Line]:
    if written.as_json:
        yield json.dumps({"folder": written.folder, "files": written.files})
        return
    folder = Path(written.folder)
    shown = str(folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder)
    yield Styled("good", f"Wrote {shown}:")
    yield from (f"  {name}" for name in written.files)
    yield "Install it in covledger's environment, and run its tests:"
    yield f"  cd {shlex.quote(shown)} && pip install -e '.[test]' && pytest"


OPERATION = Operation(
    name="plugin_new",
    summary="Write a working plugin and its tests into the new folder covledger-NAME.",
    input=Request,
    output=Written,
    effect="write",
    handler=_handle,
    render=_render,
    command=Command(
        "plugins new",
        (Flag("KIND", "kind"), Flag("NAME", "name"), Flag("--language", "language")),
        help="Write a working plugin and its tests into the new folder covledger-NAME.\n\n"
        "KIND is format, runner, review-task, baseline-resolver, transport or operation. A runner runs shell "
        "scripts, unless --language names one of the other starting points, which measure and trace.",
        local=True,
    ),
)
