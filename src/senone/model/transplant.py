"""A model of another language's own phones, made of copies of a source's states."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from senone.arrays import Ints, int32
from senone.errors import require
from senone.hmm import ABSENT, Hmms, StateMap, Window
from senone.model.model import Model
from senone.phonology import Lexicon, PhoneSet
from senone.tying import prune_tree


def transplant(source: Model, lexicon: Lexicon, places: Mapping[str, int]) -> Model:
    """Each of the lexicon's phones gets a copy of the source's symbol at its place. The model
    scores speech just as the source does with those standing in.
    """
    phones = PhoneSet.of(lexicon.symbols, lexicon.writing)
    chosen = [0, 1, *(places[symbol] for symbol in phones.symbols[2:])]
    borrowed = source.phones.numbers[chosen]
    if (borrowed != borrowed[:, :1]).any():
        # Kaldi's phones are other phones at each position in a word.
        phones = replace(phones, numbers=int32(np.arange(borrowed.size).reshape(-1, 4) + 1))
    numbers = np.zeros(phones.numbers.max() + 1, int)
    numbers[phones.numbers] = borrowed
    hmms = source.hmms
    untrained = Hmms(
        hmms.classes[numbers], hmms.priors[numbers], hmms.keys[:0], hmms.probabilities[:0]
    )
    roots, examples = roots_of(phones, untrained, source.window, by_family=False)
    if source.phones.tags is not None:
        tags = np.zeros(len(numbers), int)
        tags[phones.numbers] = source.phones.tags[chosen, None]
        examples = np.column_stack([examples, tags[examples[:, source.window.centre]]])
    same = np.arange(max(source.state_map.partitions.shape[1], 16))
    translations = [numbers] * source.window.width + [same[:16]] * 2 + [same]
    nothing = np.zeros((0, examples.shape[1]), int), np.zeros(0)
    state_map, origins = prune_tree(source.state_map, translations, roots, examples, *nothing)
    model = _with_states(source, state_map, origins, phones=phones, hmms=untrained)
    keys = _transition_keys(model)
    trained = hmms.rows(np.stack([origins[keys[:, 0]], numbers[keys[:, 1]], keys[:, 2]], 1))
    return replace(
        model,
        hmms=replace(untrained, keys=keys, probabilities=trained),
        lexicon=replace(lexicon, symbol_languages=()),
        letter_rules=None,
        training=None,
    )


def standalone(model: Model) -> Model:
    """The model with one number for each phone and no language to ask about, as files need it."""
    phones = model.phones
    if phones.tags is None and len(np.unique(phones.numbers, axis=0)) >= len(phones.symbols) - 1:
        return model
    lexicon = model.words
    require(len(lexicon.languages) < 2, "name one of the model's languages with --language")
    places = phones.index(lexicon.symbols, lexicon.symbol_languages).tolist()
    return transplant(model, lexicon, dict(zip(lexicon.symbols, places, strict=True)))


def roots_of(
    phones: PhoneSet, hmms: Hmms, window: Window, by_family: bool = True
) -> tuple[StateMap, Ints]:
    """A root for each class of HMM state of each family, or else of each symbol; and for each root,
    a context with ABSENT wherever its contexts can differ.
    """
    groups = (
        phones.families() if by_family else [sorted(set(row)) for row in phones.numbers.tolist()]
    )
    rows, examples = [], list[list[int]]()
    for numbers in groups:
        for kind in sorted(set(hmms.classes[numbers].ravel().tolist()) - {-1}):
            rows += [(number, kind, len(examples)) for number in numbers]
            examples.append([ABSENT] * window.width + [kind, ABSENT])
            examples[-1][window.centre] = numbers[0] if len(numbers) == 1 else ABSENT
    table = np.array(rows)
    return StateMap.from_table(table[:, :2], table[:, 2], [window.centre, window.width]), np.array(
        examples
    )


def state_roots(model: Model, roots: StateMap) -> Ints:
    """(states): the root of each state of a transplanted model, among those of `roots_of`."""
    states, numbers, hmm_states = model.hmms.keys.T
    found, classes = np.zeros(model.state_map.states, int), model.hmms.classes[numbers, hmm_states]
    found[states] = roots(np.column_stack([*[numbers] * model.window.width, classes]))
    return found


def _with_states(model: Model, state_map: StateMap, origins: Ints, **changes: Any) -> Model:
    """With a new map, each of whose states is a copy of the model's state in origins (states)."""
    kinds = {name: getattr(model, name) for name in ("emissions", "first_pass", "fmllr_gmms")}
    copies = {name: emissions and emissions.take(origins) for name, emissions in kinds.items()}
    return replace(model, state_map=state_map, eigenvoices=None, **copies, **changes)


def _transition_keys(model: Model) -> Ints:
    """(n, 3), in order: each tied state with each phone and HMM state that can have it."""
    window, keys = model.window, []
    for number, hmm_state in np.argwhere(model.hmms.classes >= 0).tolist():
        known = {window.centre: number, window.width: model.hmms.classes[number, hmm_state]}
        keys += [(~at, number, hmm_state) for at in model.state_map.reachable(known) if at < 0]
    return int32(sorted(keys))
