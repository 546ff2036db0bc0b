"""Questions and decision trees, as HHEd's commands ST and LT save and load them."""

from __future__ import annotations

import re
from typing import NamedTuple

from senone.errors import require
from senone.formats.files import PathLike
from senone.formats.htk.text import Cursor, quoted, spelt, string_pattern

_QS = re.compile(r"QS(?=\s)")
_OPEN, _COMMA, _CLOSE = re.compile(r"\{"), re.compile(","), re.compile(r"\}")
_NAME, _PATTERN = string_pattern("{"), string_pattern(",}")
_NUMBER = re.compile(r"-?[0-9]{1,9}(?!\S)")
_TITLE = re.compile(r"(.+)\[([0-9]{1,4})\]")
# HHEd reads a question's patterns into a buffer of this many bytes.
_LONGEST_LINE = 4096


class Node(NamedTuple):
    """Each answer leads to a later node, by its place in the tree, or to a state, by its name."""

    question: str
    no: int | str
    yes: int | str


class Tree(NamedTuple):
    """For a phone's HMM state, 2 being the first that emits. `root` is node 0, or the one state."""

    phone: str
    state: int
    root: int | str
    nodes: tuple[Node, ...] = ()


class Forest(NamedTuple):
    """A question is true of an HMM whose name matches any of its patterns."""

    questions: dict[str, tuple[str, ...]]
    trees: tuple[Tree, ...]


def take_question(cursor: Cursor) -> tuple[str, tuple[str, ...]]:
    """The name and the patterns that follow the word QS."""
    name = cursor.string("a question's name", _NAME)
    cursor.take(_OPEN, "{")
    patterns = [cursor.string("a pattern", _PATTERN)]
    while cursor.accept(_COMMA) and not cursor.peek(_CLOSE):
        patterns.append(cursor.string("a pattern", _PATTERN))
    cursor.take(_CLOSE, "a comma or }")
    return name, tuple(patterns)


def read_trees(path: PathLike, encoding: str = "utf-8") -> Forest:
    cursor = Cursor(path, encoding)
    questions: dict[str, tuple[str, ...]] = {}
    while cursor.accept(_QS):
        name, patterns = take_question(cursor)
        cursor.require(name not in questions, f"the question {name!r} is defined twice")
        questions[name] = patterns
    trees: dict[tuple[str, int], Tree] = {}
    while not (trees and cursor.at_end()):
        what = "a phone and a state, such as aa[2]"
        if not (title := _TITLE.fullmatch(cursor.string(what))):
            raise cursor.expected(what)
        key = title[1], int(title[2])
        cursor.require(key not in trees, f"there are two trees for {title[0]!r}")
        if cursor.accept(_OPEN):
            trees[key] = Tree(*key, 0, _take_nodes(cursor, questions))
        else:
            trees[key] = Tree(*key, cursor.string("a state's name"))
    return Forest(questions, tuple(trees.values()))


def _take_nodes(cursor: Cursor, questions: dict[str, tuple[str, ...]]) -> tuple[Node, ...]:
    places: dict[int, int] = {}
    awaited, rows = {0}, []
    while awaited:
        number = int(cursor.take(_NUMBER, f"node {max(awaited)}"))
        cursor.require(number in awaited, f"no earlier node leads to node {number}")
        awaited.remove(number)
        places[number] = len(places)
        question = cursor.string("a question's name")
        cursor.require(question in questions, f"the question {question!r} is not defined")
        answers: list[int | str] = []
        for _ in range(2):
            if child := cursor.accept(_NUMBER):
                cursor.require(int(child) not in places, f"node {child} is its own ancestor")
                awaited.add(int(child))
            answers.append(int(child) if child else cursor.string("a node or a state's name"))
        rows.append((question, answers))
    cursor.take(_CLOSE, "}")
    return tuple(
        Node(question, *(places[a] if isinstance(a, int) else a for a in answers))
        for question, answers in rows
    )


def trees_text(forest: Forest) -> str:
    lines = []
    for name, patterns in forest.questions.items():
        listed = f" {{ {','.join(map(quoted, patterns))} }}"
        require(len(listed) < _LONGEST_LINE, f"the question {name!r} has too many phones for HHEd")
        lines.append(f"QS {quoted(name)}{listed}")
    for tree in forest.trees:
        lines += ["", spelt(f"{tree.phone}[{tree.state}]")]
        nodes = [
            f" {-place} {quoted(question)} {_answer(no)} {_answer(yes)}"
            for place, (question, no, yes) in enumerate(tree.nodes)
        ]
        lines += ["{", *nodes, "}"] if nodes else [f" {_answer(tree.root)}"]
    return "\n".join(lines) + "\n"


def _answer(answer: int | str) -> str:
    return quoted(answer) if isinstance(answer, str) else str(-answer)
