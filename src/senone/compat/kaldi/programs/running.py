"""Running a program as Kaldi would: its options, its log and its exit status."""

from __future__ import annotations

import importlib
import inspect
import shlex
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import takewhile
from typing import Any

from senone.compat.kaldi.options import config_words, parse_options
from senone.compat.kaldi.programs import PROGRAMS
from senone.errors import InputError
from senone.formats.files import read_text
from senone.formats.kaldi.streams import Reader, Value, Writer, read_object, write_object
from senone.formats.kaldi.tables import Kind, Table, table_writer

_BAD_USAGE, _FAILED = 1, 255
_COMMON = {"config": "", "help": False, "print_args": True, "verbose": 0}


class Context:
    """A program's log, and its files. As in Kaldi, any name may be a command."""

    def __init__(self, name: str, verbose: int = 0) -> None:
        self.name, self.verbose = name, verbose
        self.opened = ExitStack()

    def log(self, text: str, level: str = "LOG") -> None:
        print(f"{level} ({self.name}[senone]:main()) {text}", file=sys.stderr)

    def warn(self, text: str) -> None:
        self.log(text, "WARNING")

    def detail(self, text: str) -> None:
        if self.verbose:
            self.log(text, "VLOG[1]")

    def read(self, name: str, read: Callable[[Reader], Value]) -> Value:
        return read_object(name, read, allow_commands=True)

    def write(self, name: str, write: Callable[[Writer], None], binary: bool) -> None:
        write_object(name, write, binary, allow_commands=True)

    def table(self, specifier: str, kind: Kind[Value]) -> Table[Value]:
        return self.opened.enter_context(Table(specifier, kind, allow_commands=True))

    def writer(self, specifier: str, kind: Kind[Value]) -> Callable[[str, Value], None]:
        """An empty specifier writes nothing."""
        if not specifier:
            return lambda key, value: None
        return self.opened.enter_context(table_writer(specifier, kind, allow_commands=True))

    def close(self) -> None:
        """Finish the tables, so that a command that failed stops the results from being written."""
        self.opened.close()


def run(name: str, words: Sequence[str]) -> int:
    module = importlib.import_module(f"{__package__}.{PROGRAMS[name].module}")
    program: Callable[..., int] = getattr(module, name.replace("-", "_"))
    flags = list(takewhile(lambda word: word.startswith("--") and word != "--", words))
    arguments = words[len(flags) + (words[len(flags) :][:1] == ["--"]) :]
    context, defaults = Context(name), _COMMON | (program.__kwdefaults__ or {})
    try:
        configs = [flag.removeprefix("--config=") for flag in flags if flag.startswith("--config=")]
        filed = [word for config in configs for word in config_words(read_text(config))]
        options = parse_options([*filed, *flags], defaults)
        common = {key: options.pop(key) for key in _COMMON}
        context.verbose = common["verbose"]
        if common["print_args"] and not common["help"]:
            print(shlex.join([name, *words]), file=sys.stderr)
        if common["help"] or not _accepts(program, arguments):
            print(_usage(name, program, defaults), file=sys.stderr)
            return 0 if common["help"] else _BAD_USAGE
        with context.opened:
            return program(context, *arguments, **options)
    except (InputError, OSError, MemoryError) as error:
        context.log(str(error) or "out of memory", "ERROR")
        return _FAILED


def _accepts(program: Callable[..., int], arguments: Sequence[str]) -> bool:
    try:
        inspect.signature(program).bind(None, *arguments)
    except TypeError:
        return False
    return True


def _usage(name: str, program: Callable[..., int], defaults: dict[str, Any]) -> str:
    shown = [
        f"<{p.name}>..."
        if p.kind == p.VAR_POSITIONAL
        else f"<{p.name}>"
        if p.default is p.empty
        else f"[<{p.name}>]"
        for p in list(inspect.signature(program).parameters.values())[1:]
        if p.kind != p.KEYWORD_ONLY
    ]
    options = "".join(
        f"\n  --{key}={value}".replace("_", "-").lower() for key, value in defaults.items()
    )
    return (
        f"{inspect.getdoc(program)}\nUsage: {name} [options] {' '.join(shown)}\nOptions:{options}"
    )
