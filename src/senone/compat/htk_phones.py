"""What HTK calls a model's phones."""

from __future__ import annotations

import re

import numpy as np

from senone.arrays import Ints
from senone.errors import require
from senone.model import Model
from senone.phonology.phones import ALONE

# These mean something in a triphone's name, in a pattern or in a dictionary, even within quotes.
_RESERVED = re.compile(r"[-+*?\[\]%\s]", re.ASCII)
# In bytes. HTK copies the names of triphones into a buffer of 100.
_LONGEST_NAME = 32


def htk_names(model: Model) -> list[str]:
    """HTK's name for each symbol at each position in a word (symbols * POSITIONS).

    HTK's contexts are only names, so where the position matters, it becomes a suffix.
    """
    numbers = model.phones.numbers
    asked = (model.state_map.nodes[:, 0] == model.window.width + 1).any()
    suffixes = ("_B", "_E", "_I", "_S") if asked or (numbers != numbers[:, :1]).any() else [""] * 4
    names = []
    for place, symbol in enumerate(model.phones.symbols):
        base = _RESERVED.sub(lambda match: f"%{ord(match[0]):02X}", symbol)
        require(
            len((base + suffixes[0]).encode()) <= _LONGEST_NAME,
            f"the phone {symbol!r} has too long a name for HTK; shorten it in the lexicon",
        )
        names += [base + ("" if place < 2 and p == ALONE else s) for p, s in enumerate(suffixes)]
    return names


class Units:
    """HTK's phones, from 1, since 0 is no phone: their `names`, and the `numbers` and `positions`
    that the model knows them by. of (symbols * POSITIONS): which of them each of our units is.
    """

    def __init__(self, model: Model) -> None:
        names, firsts, places = np.unique(htk_names(model), return_index=True, return_inverse=True)
        self.names: list[str] = ["", *names.tolist()]
        self.of: Ints = places + 1
        self.numbers, self.positions = np.pad(model.phones.units()[firsts], ((1, 0), (0, 0))).T
