"""Asking a model why a context has its state, and what else has that state."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from senone.errors import InputError, require
from senone.formats.files import composed
from senone.model import Model
from senone.report.wording import EDGE, POSITION_NAMES, Wording
from senone.tying import trace


class Explanation(NamedTuple):
    """The questions that one HMM state of a context meets, with their answers, and its state."""

    context: str
    steps: list[tuple[str, str]]
    state: int


def explain(
    model: Model, phones: Sequence[str], position: str = "inside", language: str | None = None
) -> list[Explanation]:
    """`phones` are as many as the model's context width, with # for outside the utterance."""
    window, wording, known = model.window, Wording(model), model.phones
    require(len(phones) == window.width, f"this model's contexts have {window.width} phones")
    require(position in POSITION_NAMES, f"the positions are {', '.join(POSITION_NAMES)}")
    require(phones[window.centre] != EDGE, f"{EDGE} cannot be the spoken phone")
    if known.languages and language not in known.languages:
        raise InputError(f"name the language, one of {', '.join(known.languages)}")
    symbols = [composed(phone) for phone in phones]
    places = known.index(symbols, [str(language)] * len(phones) if known.languages else ())
    for symbol, place in zip(symbols, places, strict=True):
        require(place >= 0 or symbol == EDGE, f"the model has no phone {symbol!r}")
    units = known.units().reshape(len(known.symbols), len(POSITION_NAMES), -1)
    numbers = np.where(places < 0, 0, units[places, POSITION_NAMES.index("inside"), 0]).tolist()
    numbers[window.centre], *tags = units[
        places[window.centre], POSITION_NAMES.index(position)
    ].tolist()
    explanations = []
    for kind in dict.fromkeys(
        k for k in model.hmms.classes[numbers[window.centre]].tolist() if k >= 0
    ):
        context = [*numbers, kind, *tags]
        answers, state = trace(model.state_map, context)
        steps = [
            (
                wording.question(node),
                ("no", "yes")[branch]
                if wording.is_question(node)
                else wording.values[column][context[column]],
            )
            for node, column, _, branch in answers
        ]
        explanations.append(Explanation(wording.context(context), steps, state))
    return explanations


def contexts_in(model: Model, state: int) -> list[tuple[str, float]]:
    """The state's contexts in the training speech, with their frames, the commonest first."""
    require(
        0 <= state < model.state_map.states, f"the states are 0 to {model.state_map.states - 1}"
    )
    if not (record := model.training and model.training.tying):
        raise InputError("the model has no record of the contexts that its states were tied on")
    own, wording = np.flatnonzero(model.state_map(record.contexts) == state), Wording(model)
    own = own[np.argsort(-record.counts[own], kind="stable")]
    return [(wording.context(record.contexts[i].tolist()), float(record.counts[i])) for i in own]
