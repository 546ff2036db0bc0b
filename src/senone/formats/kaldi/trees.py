"""Trees, and the questions and roots that they are grown from."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from senone.arrays import Ints, int32
from senone.errors import InputError, require
from senone.formats.kaldi.locations import open_input
from senone.formats.kaldi.streams import Reader, Writer
from senone.formats.kaldi.transitions import MOST_PHONES

PDF_CLASS = -1  # its key; the phones' keys count from 0
_NO_PDF = -(2**31)
_MOST_PDFS = 2**24
_MOST_CELLS = 2**26


class KaldiTree(NamedTuple):
    """The arrays of `senone.hmm.StateMap`, with the pdf class in column `width`."""

    width: int
    centre: int
    nodes: Ints
    partitions: Ints
    children: Ints


def read_tree(reader: Reader) -> KaldiTree:
    reader.expect("ContextDependency")
    width, centre = reader.size(16), reader.size(16)
    reader.expect("ToPdf")
    nodes: list[tuple[int, int, int]] = []
    rows: dict[bytes | int, int] = {}  # by a question's values, or by a table's size
    children = [_NO_PDF]
    waiting: list[int | str] = ["EndContextDependency", 0]  # places in children, and tokens
    while waiting:
        if isinstance(place := waiting.pop(), str):
            reader.expect(place)
        elif (kind := reader.token()) == "CE":
            children[place] = ~reader.size(_MOST_PDFS)
        elif kind != "NULL":
            reader.check(kind in ("SE", "TE"), f"expected a node of the tree, found {kind[:30]!r}")
            reader.check(PDF_CLASS <= (key := reader.integer()) < width, "a key is out of range")
            row = reader.integer_vector().tobytes() if kind == "SE" else reader.size(MOST_PHONES)
            reader.expect("{" if kind == "SE" else "(")
            first, children[place] = len(children), len(nodes)
            nodes.append((key % (width + 1), rows.setdefault(row, len(rows)), first))
            reader.check(first < _MOST_CELLS, "the tree is too large")
            if isinstance(row, bytes):
                children += [_NO_PDF] * 2
                waiting += ["}", first, first + 1]
            else:
                children += [_NO_PDF] * (row + 1)
                waiting += [")", *reversed(range(first, first + row))]
    return KaldiTree(
        width, centre, int32(nodes).reshape(-1, 3), _partitions(list(rows)), int32(children)
    )


def _partitions(rows: list[bytes | int]) -> Ints:
    listed = [np.frombuffer(r, np.int32) if isinstance(r, bytes) else np.arange(r) for r in rows]
    joined = np.concatenate([[0], *listed])
    values = int(joined.max()) + 1
    require(joined.min() >= 0 and values * len(rows) < _MOST_CELLS, "a phone is out of range")
    partitions = np.zeros((len(rows), values + 1), np.int32)
    for partition, row, members in zip(partitions, rows, listed, strict=True):
        if isinstance(row, bytes):
            partition[members] = 1
        else:
            partition[:] = np.minimum(np.arange(values + 1), row)
    return partitions


def write_tree(writer: Writer, tree: KaldiTree) -> None:
    """Every node is written as yes-or-no questions; a table, by halving its distinct children."""
    nodes, children = tree.nodes.tolist(), tree.children.tolist()
    is_question = (
        (tree.partitions.max(1, initial=0) == 1) & (tree.partitions[:, -1] == 0)
    ).tolist()

    def asking(column: int, values: Ints) -> bytes:
        part = Writer(writer.binary, marked=False)
        part.token("SE")
        part.integer(PDF_CLASS if column == tree.width else column)
        part.integer_vector(values)
        part.token("{")
        return b"".join(part.parts)

    @cache
    def question(column: int, row: int) -> bytes:
        return asking(column, np.flatnonzero(tree.partitions[row]))

    def halves(column: int, reached: Ints, among: list[int]) -> list[int | bytes]:
        if len(among) == 1:
            return [among[0]]
        yes, no = among[: len(among) // 2], among[len(among) // 2 :]
        opening = asking(column, np.flatnonzero(np.isin(reached[:-1], yes)))
        return [opening, *halves(column, reached, yes), *halves(column, reached, no), b"} "]

    writer.token("ContextDependency")
    writer.integers([tree.width, tree.centre])
    writer.token("ToPdf")
    waiting: list[int | bytes] = [children[0]]
    while waiting:
        if isinstance(at := waiting.pop(), bytes):
            writer.parts.append(at)
        elif at < 0:
            writer.token("CE")
            writer.integer(~at)
        else:
            column, row, first = nodes[at]
            if is_question[row] and _NO_PDF not in children[first : first + 2]:
                waiting += [b"} ", children[first], children[first + 1], question(column, row)]
            else:
                reached = tree.children[first + tree.partitions[row]]
                # The child of values that are not listed must be the last "no".
                among = list(dict.fromkeys(reached[reached != _NO_PDF][::-1].tolist()))[::-1]
                waiting += reversed(halves(column, reached, among))
    writer.token("EndContextDependency")
    writer.newline()


class Questions(NamedTuple):
    """For each key, the sets of values to ask about; and the most passes that refine a split."""

    sets: dict[int, list[Ints]]
    refining: int = 0


def read_questions(reader: Reader) -> Questions:
    reader.expect("<Questions>")
    sets, refining = {}, 0
    while (token := reader.token()) == "<Key>":
        key = reader.integer()
        reader.expect("<QuestionsForKey>")
        sets[key] = [reader.integer_vector() for _ in range(reader.size())]
        values = np.concatenate([[0], *sets[key]])
        reader.check(0 <= values.min() <= values.max() <= MOST_PHONES, "a phone is out of range")
        reader.expect("<RefineClustersOptions>")
        refining = max(refining, int(reader.integers(2)[0]))
        reader.expect("</RefineClustersOptions>", "</QuestionsForKey>")
    reader.check(token == "</Questions>", f"expected <Key>, found {token[:30]!r}")
    return Questions(sets, refining)


def write_questions(writer: Writer, questions: Questions) -> None:
    writer.token("<Questions>")
    for key, sets in sorted(questions.sets.items()):
        writer.token("<Key>")
        writer.integer(key)
        writer.token("<QuestionsForKey>")
        writer.integer(len(sets))
        for values in sets:
            writer.integer_vector(values)
        writer.token("<RefineClustersOptions>")
        writer.integers([questions.refining, 2])
        writer.token("</RefineClustersOptions>", "</QuestionsForKey>")
    writer.token("</Questions>")


class Root(NamedTuple):
    """`shared`: the pdf classes start in one leaf. `split`: questions may be asked under it."""

    shared: bool
    split: bool
    phones: list[int]


def _lines(name: str, allow_commands: bool) -> list[tuple[str, list[str]]]:
    with open_input(name, allow_commands) as source:
        lines = source.until(b"\0").decode("utf-8-sig", "replace").splitlines()
    return [(f"{name}, line {n}", line.split()) for n, line in enumerate(lines, 1) if line.strip()]


def _phones(place: str, fields: list[str]) -> list[int]:
    if not (fields and all(f.isdecimal() and len(f) < 6 and int(f) <= MOST_PHONES for f in fields)):
        raise InputError(f"{place}: expected the numbers of phones")
    return list(map(int, fields))


def read_phone_sets(name: str, allow_commands: bool = False) -> list[list[int]]:
    """A set of phones' numbers on each line."""
    return [_phones(place, fields) for place, fields in _lines(name, allow_commands)]


def read_roots(name: str, allow_commands: bool = False) -> list[Root]:
    roots, seen = [], set[int]()
    for place, fields in _lines(name, allow_commands):
        phones = _phones(place, fields[2:])
        require(
            fields[0] in ("shared", "not-shared") and fields[1] in ("split", "not-split"),
            f"{place}: expected shared or not-shared, then split or not-split",
        )
        require(seen.isdisjoint(phones), f"{place}: a phone already has a root")
        seen.update(phones)
        roots.append(Root(fields[0] == "shared", fields[1] == "split", sorted(set(phones))))
    require(roots, f"{name}: there are no roots")
    return roots
