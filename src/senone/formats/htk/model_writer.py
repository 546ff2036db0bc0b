"""Writing model definitions in text (MMF)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from senone.arrays import Floats
from senone.errors import require
from senone.formats.htk.kinds import is_kind
from senone.formats.htk.models import Gaussian, Hmm, ModelSet, State
from senone.formats.htk.text import quoted


def models_text(models: ModelSet) -> str:
    """The options, then every macro, each before its uses."""
    names = {
        (letter, id(value)): f"~{letter} {quoted(name)}\n"
        for letter, named in models.macros.items()
        for name, value in named.items()
    }

    def part(letter: str, value: object) -> str:
        return names.get((letter, id(value))) or bodies[letter](value)

    def vector(keyword: str, values: Floats) -> str:
        require(values.shape == (models.dim,), f"a {keyword} is not of dimension {models.dim}")
        return f"{keyword} {models.dim}\n{_row(values)}"

    def gaussian(value: Gaussian) -> str:
        constant = np.log(2 * np.pi * value.variance).sum()
        return f"{part('u', value.mean)}{part('v', value.variance)}<GCONST> {constant:.8e}\n"

    def state(value: State) -> str:
        if len(value.gaussians) == 1:
            return part("m", value.gaussians[0])
        numbered = enumerate(zip(value.weights, value.gaussians, strict=True), 1)
        mixture = (f"<MIXTURE> {n} {weight:.8e}\n{part('m', g)}" for n, (weight, g) in numbered)
        return f"<NUMMIXES> {len(value.gaussians)}\n{''.join(mixture)}"

    def hmm(value: Hmm) -> str:
        states = "".join(f"<STATE> {n}\n{part('s', s)}" for n, s in enumerate(value.states, 2))
        transitions = part("t", value.transitions)
        return f"<BEGINHMM>\n<NUMSTATES> {len(value.states) + 2}\n{states}{transitions}<ENDHMM>\n"

    bodies: dict[str, Callable[[Any], str]] = {
        "u": lambda mean: vector("<MEAN>", mean),
        "v": lambda variance: vector("<VARIANCE>", variance),
        "t": lambda matrix: f"<TRANSP> {len(matrix)}\n{''.join(map(_row, matrix))}",
        "m": gaussian,
        "s": state,
        "h": hmm,
    }
    require(set(models.macros) <= set(bodies), f"the macros can be ~{', ~'.join(bodies)}")
    require(is_kind(models.kind), f"{models.kind!r} is not an HTK parameter kind")
    text = [
        f"~o\n<STREAMINFO> 1 {models.dim}\n<VECSIZE> {models.dim}<NULLD><{models.kind}><DIAGC>\n"
    ]
    for letter, body in bodies.items():
        named = models.macros.get(letter, {})
        text += (f"~{letter} {quoted(name)}\n{body(value)}" for name, value in named.items())
    return "".join(text)


def _row(values: Floats) -> str:
    # Nine digits are all that HTK's float32 can hold.
    return " %.8e" * len(values) % tuple(values.tolist()) + "\n"
