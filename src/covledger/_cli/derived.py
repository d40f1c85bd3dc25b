"""Commands made from the records that plugins declare."""

import functools
import gc
import os
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .._errors import CovledgerError
from .._plugins.declarations import Command, Flag, Operation, Transport, TransportCommand
from .._plugins.registry import Registry
from .._wire.shapes import Arg, Shape, put, shape_of
from .output import print_error, print_json, print_text, progress
from .parsing import REST, USAGE_STATUS, DefaultGroup, LocalCommand, PassingCommand
from .session import Session, common_options

if TYPE_CHECKING:
    from .._wire.replies import Reply

_TYPES = {"integer": int, "number": float}


class _Flags:
    def __init__(
        self, shape: Shape, flags: Sequence[Flag] | None, defaults: Mapping[str, object] | None = None
    ) -> None:
        self._shape, self._defaults = shape, defaults or {}
        if flags is None:
            plain = {name: f for name, f in self._shape.fields.items() if f.arg.advertised and name != "repo_path"}
            flags = [Flag(f"--{name.replace('_', '-')}", name) for name, field in plain.items() if not field.record]
        self._flags = {flag.field.replace(".", "__"): flag for flag in flags}

    def parameters(self) -> list[click.Parameter]:
        return [self._parameter(key, flag, self._at(flag.field)) for key, flag in self._flags.items()]

    def _is_opening(self, field: str) -> bool:
        return bool(self._shape.opening and field == self._shape.opening[0])

    def _at(self, field: str) -> Shape:
        return Shape("array", item=Shape("string")) if self._is_opening(field) else self._shape.at(field)

    def _parameter(self, key: str, flag: Flag, shape: Shape) -> click.Parameter:
        one = shape.item or shape
        kind: Any = flag.parse or (click.Choice(one.choices) if one.choices else _TYPES.get(one.kind, str))
        default = self._defaults.get(flag.field, shape.default)
        required = shape.required and default is None
        complete = _paths if flag.is_path else functools.partial(_choices, shape.arg) if shape.arg.choices else None
        if not flag.name.startswith("-"):
            metavar = flag.name + "..." * bool(shape.item)
            metavar = metavar if required else f"[{metavar}]"
            count = -1 if shape.item else 1
            return click.Argument(
                [key], type=kind, required=required, nargs=count, metavar=metavar, shell_complete=complete
            )
        text = flag.help or shape.arg.help
        if shape.kind == "boolean":
            return click.Option([*flag.name.split(), key], is_flag=True, default=None, help=text)
        text += (
            f" Default: {default:g}."
            if isinstance(default, float)
            else f" Default: {default}."
            if isinstance(default, str | int | float)
            else ""
        )
        return click.Option(
            [*flag.name.split(), key],
            type=kind,
            required=required,
            multiple=bool(shape.item or shape.value),
            help=text,
            metavar=flag.metavar,
            shell_complete=complete,
        )

    def arguments(self, session: Session, values: Mapping[str, Any]) -> dict[str, Any]:
        arguments: dict[str, Any] = {}
        for field, value in self._defaults.items():
            put(arguments, field, value)
        for key, flag in self._flags.items():
            if self._is_opening(flag.field):
                for name, value in values[key]:
                    put(arguments, name, value)
            elif (value := values[key]) not in (None, ()):
                words: list[Any] = [
                    session.locate(w) if flag.is_path else w for w in (value if isinstance(value, tuple) else [value])
                ]
                whole = dict(words) if self._at(flag.field).value else words
                put(arguments, flag.field, whole if isinstance(value, tuple) else words[0])
        return arguments


def _paths(context: click.Context, parameter: click.Parameter, typed: str) -> Any:
    return click.Path().shell_complete(context, parameter, typed)


def _choices(arg: Arg, context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    return [each for each in (arg.choices(context.obj.registry()) if arg.choices else ()) if each.startswith(typed)]


def declared_commands(registry: Registry) -> dict[str, click.Command]:
    top = click.Group()
    for each in (command for transport in registry.declared(Transport).values() for command in transport.commands):
        for name in (each.name, *each.aliases):
            top.add_command(_transport_command(name, each))
    for operation in registry.declared(Operation).values():
        if operation.command:
            name, _, inner = operation.command.name.partition(" ")
            command = (_local_command if operation.command.local else _operation_command)(operation, operation.command)
            group = top.commands.setdefault(name, DefaultGroup(name, params=common_options()) if inner else command)
            if isinstance(group, DefaultGroup):
                group.add_command(command)
                group.default = command if operation.command.default else group.default
                group.help = group.default.help if group.default else f"Work with {name}: {', '.join(group.commands)}."
    return dict(top.commands)


def _operation_command(operation: Operation[Any, Any], command: Command) -> click.Command:
    flags = _Flags(shape_of(operation.input).with_groups(command.groups or {}), command.flags, command.defaults)
    # An operation with the field `output` may write there itself, and then answers with no document.
    may_write = "output" in shape_of(operation.input).fields

    @click.pass_obj
    def run(
        session: Session, /, output: Path | None = None, yes: bool = False, watch: bool = False, **values: object
    ) -> None:
        def call() -> "Reply":
            with progress(command.name) as show:
                return session.call(operation.name, arguments, own_command=True, progress=show)

        arguments = flags.arguments(session, values)
        if command.rest and (rest := click.get_current_context().meta.get(REST)):
            arguments[command.rest] = [*arguments.get(command.rest, ()), *rest]
        if output and may_write:
            # Resolved here, since /dev/stdout is another file in the daemon.
            arguments["output"] = os.path.realpath(output)
        if watch:
            files = (arguments.get(each.field) for each in command.flags or () if each.is_path)
            return _watch(session, operation.name, arguments, {Path(str(each)).resolve() for each in files if each})
        reply = call()
        if command.confirm and (token := reply.envelope["data"].get(command.confirm)):
            print_text(reply.lines, err=True)
            if not yes:
                click.confirm("Go ahead?", abort=True, err=True)
            arguments[command.confirm] = token
            reply = call()
        has_document = bool(command.document) and reply.envelope["data"].get(command.document) is not None
        if has_document and (output or not session.json):
            _write(reply.envelope["data"].pop(command.document).encode(), output)
        if session.json:
            print_json(reply.envelope)
        else:
            print_text(reply.lines, err=has_document)
        sys.exit(reply.exit_code)

    parameters = flags.parameters()
    if command.document:
        file = click.Path(dir_okay=may_write, readable=False, path_type=Path)
        parameters.append(click.Option(["-o", "--output"], type=file, help="Write here, not to standard output."))
    if command.confirm:
        parameters.append(click.Option(["--yes"], is_flag=True, help="Do not ask."))
    if command.watches:
        parameters.append(click.Option(["--watch"], is_flag=True, help="Answer again after each save, until Ctrl-C."))
    parameters += common_options(runs=operation.effect == "execute")
    name, text = command.name.rpartition(" ")[2], command.help or operation.summary
    return (PassingCommand if command.rest else click.Command)(name, callback=run, params=parameters, help=text)


def _watch(session: Session, operation: str, arguments: Mapping[str, object], written: set[Path]) -> None:
    from .watching import watch

    def show(answer: "Reply | CovledgerError") -> None:
        if isinstance(answer, CovledgerError):
            print_error(answer, as_json=session.json)
        elif session.json:
            print_json(answer.envelope)
        else:
            print_text(answer.lines)
        sys.stdout.flush()
        click.echo(f"Watching for a save, since {time.strftime('%H:%M:%S')}. Ctrl-C ends it.\n", err=True)

    if session.in_process:
        raise CovledgerError("invalid-argument", "--watch needs the daemon.", "Give --daemon as well.")
    gc.enable()
    watch(
        session.folder(),
        written,
        lambda: session.call(operation, arguments, own_command=True, progress=lambda _: None),
        show,
    )


def _local_command(operation: Operation[Any, Any], command: Command) -> click.Command:
    flags = _Flags(shape_of(operation.input).with_groups(command.groups or {}), command.flags, command.defaults)

    @click.pass_obj
    def run(session: Session, /, **values: object) -> None:
        from .local import serve_locally

        arguments = flags.arguments(session, values) | ({"json": True} if session.json else {})
        try:
            lines, status = serve_locally(operation, arguments, session.settings, session.plugins, session.folder())
        except CovledgerError as error:
            print_error(error, as_json=False)
            sys.exit(USAGE_STATUS if error.code == "invalid-argument" else 2)
        print_text(lines)
        sys.exit(status)

    parameters = [*flags.parameters(), *common_options(calls=False, repo_alias=("--path",))]
    name, text = command.name.rpartition(" ")[2], command.help or operation.summary
    return LocalCommand(name, callback=run, params=parameters, help=text)


def _write(document: bytes, output: Path | None) -> None:
    if output is None:
        sys.stdout.buffer.write(document)
        sys.stdout.buffer.flush()
        return
    try:
        output.write_bytes(document)
    except OSError as error:
        cause = f"{output} cannot be written: {error.strerror}."
        raise CovledgerError("invalid-argument", cause, "Give another --output.") from None


def _transport_command(name: str, command: TransportCommand[Any]) -> click.Command:
    flags = _Flags(shape_of(command.input), command.flags)

    @click.pass_obj
    def run(session: Session, /, **values: object) -> None:
        # Standard output is the transport's, so an error must not be printed there.
        session.json = False
        options, client = shape_of(command.input).parse(flags.arguments(session, values)), session.client()
        gc.freeze()
        gc.enable()
        sys.exit(command.run(client, options))

    parameters = [*flags.parameters(), *common_options(calls=False, runs=True)]
    return click.Command(name, callback=run, params=parameters, help=command.summary, hidden=name != command.name)
