"""A state map as HTK's decision trees."""

from __future__ import annotations

import numpy as np

from senone.arrays import Mask
from senone.compat.htk_phones import Units
from senone.errors import require
from senone.formats import htk
from senone.hmm.state_map import NO_STATE
from senone.model import Model
from senone.phonology.phones import POSITIONS


def forest(model: Model, units: Units, states: list[str]) -> htk.Forest:
    """A tree for each state of each phone, from which HHEd makes the unlisted triphones."""
    writer = _TreeWriter(model, units, states)
    trees = tuple(
        writer.tree(unit, hmm_state)
        for unit in range(1, len(units.names))
        for hmm_state in range((model.hmms.classes[units.numbers[unit]] >= 0).sum())
    )
    questions = {name: patterns for patterns, name in writer.questions.items()}
    # HHEd does not load trees that come with no questions.
    return htk.Forest(questions or {"R_Any": ("*+*",)}, trees)


# A place in the state map, and the left and right neighbours that can reach it.
_Branch = tuple[int, dict[int, Mask]]


class _TreeWriter:
    """Unfolds the state map into binary trees that ask only about the neighbours."""

    def __init__(self, model: Model, units: Units, states: list[str]) -> None:
        self.model, self.units, self.states = model, units, states
        self.questions: dict[tuple[str, ...], str] = {}
        self._partitions = model.state_map.widened(
            max(len(model.hmms.classes), model.hmms.classes.max() + 1, POSITIONS)
        )
        self._nodes = model.state_map.nodes.tolist()

    def tree(self, unit: int, hmm_state: int) -> htk.Tree:
        window, units = self.model.window, self.units
        known = {
            window.centre: units.numbers[unit],
            window.width: self.model.hmms.classes[units.numbers[unit], hmm_state],
            window.width + 1: units.positions[unit],
        }
        children = self.model.state_map.children
        splits: list[tuple[str, _Branch, _Branch]] = []

        def answer(at: int, possible: dict[int, Mask]) -> int | str:
            while at >= 0:
                column, row, first = self._nodes[at]
                if column in known:
                    at = int(children[first + self._partitions[row, known[column]]])
                    continue
                leads = children[first + self._partitions[row, units.numbers]]
                targets = leads[possible[column]]
                if (targets == targets[0]).all():
                    at = int(targets[0])
                    continue
                # No pattern matches a missing neighbour, so the way that it takes has to be "no".
                yes = leads == targets[targets != leads[0]][0]
                no_side, yes_side = (possible | {column: possible[column] & s} for s in (~yes, yes))
                splits.append((self._question(column, yes), (at, no_side), (at, yes_side)))
                return len(splits) - 1
            require(at != NO_STATE, "the model has no state for some triphones")
            return self.states[~at]

        anything = dict.fromkeys(window.neighbours, np.ones(len(units.names), bool))
        root = answer(int(children[0]), anything)
        # `splits` grows as it is read, so parents come before their children.
        nodes = [htk.Node(question, answer(*no), answer(*yes)) for question, no, yes in splits]
        return htk.Tree(units.names[unit], hmm_state + 2, root, tuple(nodes))

    def _question(self, column: int, members: Mask) -> str:
        side, form = ("L", "{}-*") if column < self.model.window.centre else ("R", "*+{}")
        names = self.units.names
        by_symbol = self.units.of.reshape(-1, POSITIONS)
        patterns: dict[str, None] = {}
        for symbol in np.flatnonzero(members[by_symbol].any(1)):
            chosen = dict.fromkeys(names[u] for u in by_symbol[symbol] if members[u])
            # One wildcard for all four positions keeps the line within HHEd's limit.
            if symbol >= 2 and len(chosen) == POSITIONS:
                chosen = {next(iter(chosen))[:-1] + "?": None}
            patterns |= chosen
        key = tuple(map(form.format, patterns))
        return self.questions.setdefault(key, f"{side}_{len(self.questions)}")
