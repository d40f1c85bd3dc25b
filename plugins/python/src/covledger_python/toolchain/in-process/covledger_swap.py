"""Gives a source another text in this process alone: as it is imported, or in the functions that are loaded already."""

from __future__ import annotations
import __future__

import ast
import contextlib
import gc
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType, ModuleType
from typing import Any

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_real = os.path.realpath
_texts: dict[str, str] = {}


def compiled(text: str, file: str, flags: int = 0) -> CodeType:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        code: CodeType = compile(text, file, "exec", flags, dont_inherit=True)
    return code


def on_import(texts: Mapping[str, str]) -> None:
    """No bytecode is read or written for them."""
    _texts.clear()
    _texts.update(texts)
    _hook_loader()


@cache
def _hook_loader() -> None:
    get_code = SourceFileLoader.get_code

    def get_other_code(self: SourceFileLoader, name: str) -> CodeType | None:
        text = _texts.get(_real(self.path))
        return get_code(self, name) if text is None else compiled(text, self.path)

    SourceFileLoader.get_code = get_other_code  # type: ignore[assignment, method-assign]


def hook_other_loader(loader: Any) -> None:
    """For a class that reads sources by itself, as pytest's does for tests."""
    execute = loader.exec_module

    def exec_module(self: object, module: ModuleType) -> None:
        file = getattr(module.__spec__, "origin", None) or ""
        if (text := _texts.get(_real(file))) is None:
            execute(self, module)
        else:
            exec(compiled(text, file), vars(module))

    loader.exec_module = exec_module


class Loaded:
    """The functions of some sources. A process takes stock once, and its forks swap their code."""

    def __init__(self, texts: Mapping[str, str], probed: Mapping[str, str]) -> None:
        self._functions: dict[str, list[FunctionType]] = {file: [] for file in probed}
        real = cache(_real)
        for each in gc.get_objects():
            if type(each) is FunctionType and (file := real(each.__code__.co_filename)) in probed:
                self._functions[file].append(each)
        self._texts, self._probes = texts, [pair for each in probed.items() for pair in self._pairs(*each)]
        self._outermost = {file: list(_outermost(ast.parse(texts[file]).body, None)) for file in probed}

    def probe(self) -> None:
        for function, code in self._probes:
            # Another import hook may have rewritten it. Its sites are then not reached.
            with contextlib.suppress(ValueError):
                function.__code__ = code

    def mutate(self, file: str, start: int, text: str) -> None:
        """Only the function around the byte `start` is compiled. It raises ValueError if that cannot be swapped."""
        line = self._texts[file].encode().count(b"\n", 0, start) + 1
        for first, last, owner in self._outermost[file]:
            if first <= line <= last:
                lines = text.split("\n")[first - 1 : last]
                head = f"class {owner}:" if owner else "if 1:" if lines[0][:1].isspace() else ""
                above = [*[""] * (first - 2), head] if first > 1 else []
                for function, code in self._pairs(file, "\n".join([*above, *lines, ""])):
                    function.__code__ = code
                return
        raise ValueError("it is in no function")

    def _pairs(self, file: str, text: str) -> Iterator[tuple[FunctionType, CodeType]]:
        if not (functions := self._functions[file]):
            return
        sample = functions[0].__code__
        flags = sample.co_flags & __future__.annotations.compiler_flag
        codes = {_key(each): each for each in _codes(compiled(text, sample.co_filename, flags))}
        for function in functions:
            if code := codes.get(_key(function.__code__)):
                yield function, code


def _key(code: CodeType) -> tuple[str, int]:
    return code.co_name, code.co_firstlineno


def _codes(code: CodeType) -> Iterator[CodeType]:
    """Without lambdas, of which a line may have several. Each is made anew by the function around it."""
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from [each] if each.co_name.isidentifier() else []
            yield from _codes(each)


def _outermost(statements: Iterable[ast.AST], owner: str | None) -> Iterator[tuple[int, int, str | None]]:
    """The first and last line of each function that is in no other, and its class."""
    for each in statements:
        if isinstance(each, _FUNCTIONS):
            yield min(part.lineno for part in (each, *each.decorator_list)), each.end_lineno or 0, owner
        elif not isinstance(each, ast.expr):
            yield from _outermost(ast.iter_child_nodes(each), each.name if isinstance(each, ast.ClassDef) else owner)
