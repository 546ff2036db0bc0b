"""Archives (ark) and scripts (scp): objects by key, named by specifiers such as `ark,s,cs:file`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Generic, Self

import numpy as np

from senone.errors import InputError, require
from senone.formats.kaldi.locations import Source, is_command, open_input, open_output, split_offset
from senone.formats.kaldi.streams import (
    Reader,
    Value,
    Writer,
    parse,
)

_SPECIFIER = re.compile(r"((?:(?:ark|scp|[bt]|n?[ospf]|n?cs|bg),?)+):(.*)", re.DOTALL)
_RANGE = re.compile(r"(.+)\[(?:(\d+):(\d+)|:)(?:,(?:(\d+):(\d+)|:))?\]")


@dataclass(frozen=True)
class Kind(Generic[Value]):
    """How a table's values are read and written."""

    read: Callable[[Reader], Value]
    write: Callable[[Writer, Value], None]


def is_specifier(text: str) -> bool:
    return bool((match := _SPECIFIER.fullmatch(text)) and {"ark", "scp"} & {*match[1].split(",")})


def _split(specifier: str) -> tuple[list[str], str]:
    require(is_specifier(specifier), f"{specifier!r} is not a table specifier such as ark:FILE")
    options, name = specifier.split(":", 1)
    return options.split(","), name


def _script(name: str, allow_commands: bool) -> dict[str, str]:
    with open_input(name, allow_commands) as source:
        text = os.fsdecode(source.until(b"\0")).removeprefix("\ufeff")
    places = {}
    for number, line in enumerate(text.splitlines(), 1):
        if fields := line.strip().split(None, 1):
            require(len(fields) == 2, f"{name}, line {number}: expected a key and a place")
            require(fields[0] not in places, f"{name}, line {number}: {fields[0]} is listed twice")
            places[fields[0]] = fields[1]
    return places


class Table(Generic[Value]):
    """Read in order by iterating, or by key with `get`.

    With `s` and `cs` (both are sorted), look-ups hold one value in memory. With `p`, entries that
    cannot be read are treated as missing.
    """

    def __init__(self, specifier: str, kind: Kind[Value], allow_commands: bool = False) -> None:
        self._options, self._name = _split(specifier)
        self._read, self._allow_commands = kind.read, allow_commands
        self._script = _script(self._name, allow_commands) if "scp" in self._options else None
        self._open = ExitStack()
        self._file: Source | None = None
        self._entries = self._archive()
        self._passed: dict[str, Value] = {}
        self._last = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        self._open.__exit__(*failure)

    def _permitting(self) -> suppress:
        return suppress(*(InputError, OSError) if "p" in self._options else ())

    def _archive(self) -> Iterator[tuple[str, Value]]:
        source = self._open.enter_context(open_input(self._name, self._allow_commands))
        with self._permitting():
            while key := source.word():
                source.skip(b" ")
                yield os.fsdecode(key), parse(source, self._read)

    def __iter__(self) -> Iterator[tuple[str, Value]]:
        if self._script is None:
            return self._entries
        return ((key, value) for key in self._script if (value := self.get(key)) is not None)

    def get(self, key: str) -> Value | None:
        if self._script is not None:
            with self._permitting():
                return self._fetch(self._script[key]) if key in self._script else None
            return None
        is_sorted = "s" in self._options
        if "cs" in self._options:
            self._passed = {name: value for name, value in self._passed.items() if name >= key}
        while key not in self._passed and not (is_sorted and self._last > key):
            if (entry := next(self._entries, None)) is None:
                break
            in_order = not is_sorted or entry[0] > self._last
            require(in_order, f"{self._name} is marked as sorted, but {entry[0]} is out of order")
            self._last, self._passed[entry[0]] = entry
        return self._passed.get(key)

    def _fetch(self, place: str) -> Value:
        if ranged := _RANGE.fullmatch(place):
            return _part(self._fetch(ranged[1]), ranged)  # type: ignore[no-any-return]
        path, offset = split_offset(place)
        if is_command(place) or not offset:
            with open_input(place, self._allow_commands) as source:
                return parse(source, self._read)
        if self._file is None or self._file.name != path:
            with open_input(place) as self._file:
                pass
        self._file.at = offset
        return parse(self._file, self._read)


def _part(matrix: Any, ranged: re.Match[str]) -> Any:
    """`[first:last]` or `[first:last,first:last]`. Kaldi lets the rows run over by up to three."""
    require(np.ndim(matrix) == 2, f"{ranged[0]}: only a matrix can have a range")
    for axis, slack in enumerate((3, 0)):
        if ranged[2 * axis + 2]:
            first, last = int(ranged[2 * axis + 2]), int(ranged[2 * axis + 3])
            require(first <= last < matrix.shape[axis] + slack, f"{ranged[0]}: out of range")
            matrix = matrix[first : last + 1] if axis == 0 else matrix[:, first : last + 1]
    return np.ascontiguousarray(matrix)


@contextmanager
def table_writer(
    specifier: str, kind: Kind[Value], allow_commands: bool = False
) -> Iterator[Callable[[str, Value], None]]:
    """Gives write(key, value), for `ark:FILE`, `ark,scp:FILE,FILE` or `scp:FILE`."""
    options, name = _split(specifier)
    with ExitStack() as stack:
        places = _script(name, allow_commands) if "ark" not in options else None
        archive = index = None
        if places is None:
            if "scp" in options:
                require("," in name, f"{specifier!r} must name an archive and a script")
                name, listing = name.split(",", 1)
                index = stack.enter_context(open_output(listing, allow_commands))
            archive = stack.enter_context(open_output(name, allow_commands))

        def write(key: str, value: Value) -> None:
            require(key.split() == [key], f"the key {key!r} is empty or has white space")
            kind.write(writer := Writer("t" not in options), value)
            if archive:
                archive.write(os.fsencode(f"{key} "))
                if index:
                    index.write(os.fsencode(f"{key} {name}:{archive.tell()}\n"))
                archive.writelines(writer.parts)
                if "f" in options:
                    archive.flush()
            elif places and key in places:
                with open_output(places[key], allow_commands) as file:
                    file.writelines(writer.parts)
            else:
                require("p" in options, f"{name} has no place for {key}")

        yield write
