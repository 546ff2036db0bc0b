"""A model's contexts and questions, in words."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from senone.model import Model

POSITION_NAMES = ("begin", "end", "inside", "alone")
EDGE = "#"


class Wording:
    """`columns` names each column of a context, and `values` each value in each column."""

    def __init__(self, model: Model) -> None:
        self._model, phones, window = model, model.phones, model.window
        names = [""] * (phones.numbers.max() + 1)
        for place, numbers in reversed(list(enumerate(phones.numbers.tolist()))):
            shared = phones.sounds and phones.sounds[place] and phones.sharing != "separate"
            name = phones.sounds[place] if shared else phones.name(place)
            for number, mark in zip(numbers, "BEIS", strict=True):
                names[number] = f"{name}_{mark}" if len(set(numbers)) > 1 else name
        names[0] = EDGE
        offsets = np.arange(window.width) - window.centre
        self.columns = [f"phone {offset:+}" if offset else "phone" for offset in offsets]
        self.columns += ["HMM state", "position in word"]
        states = [str(state + 1) for state in range(model.hmms.classes.max() + 1)]
        self.values = [*[names] * window.width, states, list(POSITION_NAMES)]
        if phones.tags is not None:
            self.columns.append("language")
            self.values.append(list(phones.languages or map(str, range(phones.tags.max() + 1))))
        record = model.training and model.training.tying
        asked = record.questions if record else ()
        self.names = [""] * (len(model.state_map.nodes) - len(asked)) + list(asked)

    def is_question(self, node: int) -> bool:
        """Whether it has a yes and a no, and not a branch for each value."""
        state_map = self._model.state_map
        return bool(state_map.partitions[state_map.nodes[node, 1]].max() == 1)

    def question(self, node: int) -> str:
        column = self._model.state_map.nodes[node, 0]
        if not self.is_question(node):
            return f"which {self.columns[column]}?"
        return f"is the {self.columns[column]} {self.subject(node)}?"

    def subject(self, node: int) -> str:
        """What a question's yes stands for: its name, or else its values."""
        state_map = self._model.state_map
        column, row, _ = state_map.nodes[node].tolist()
        branches, names = state_map.partitions[row], self.values[column]
        members = [
            name
            for value, name in enumerate(names)
            if name and branches[min(value, len(branches) - 1)]
        ]
        return self.names[node].strip() or (
            members[0] if len(members) == 1 else f"in {{{' '.join(members)}}}"
        )

    def context(self, row: Sequence[int]) -> str:
        """Such as `K [AE] T, state 2, inside`."""
        window = self._model.window
        names = [
            own[value] if value >= 0 else "*" for own, value in zip(self.values, row, strict=False)
        ]
        names[window.centre] = f"[{names[window.centre]}]"
        state, *tags = names[window.width :]
        return ", ".join([" ".join(names[: window.width]), f"state {state}", *tags])
