"""What Sphinx and HTK both ask of a model: diagonal mixtures, found by triphone, in a folder."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from senone.arrays import Ints
from senone.emissions import DiagonalGmms
from senone.errors import InputError, require
from senone.formats.lexicon import Entry
from senone.model import Model


def triphone_gmms(model: Model, toolkit: str) -> DiagonalGmms:
    """The model's mixtures, provided that nothing but a triphone and its place selects them."""
    if not isinstance(model.emissions, DiagonalGmms):
        raise InputError(
            f"only diagonal mixtures can go to {toolkit}, and this model's emissions are "
            f"{model.emissions.kind}; train with --until tri"
        )
    require(
        not (model.first_pass or model.vtln),
        f"{toolkit} cannot adapt to speakers as this model expects; train with --until tri, "
        f"without --vtln",
    )
    window = model.window
    require(
        max(window.centre, window.width - 1 - window.centre) <= 1,
        f"{toolkit} sees one phone to each side, and this model's context is {window.width} wide; "
        "train with --context-width 3",
    )
    require(
        model.state_map.decisions.columns <= window.width + 2,
        f"{toolkit} cannot ask about tags such as the language; train on one language",
    )
    return model.emissions


def triphone_states(model: Model, triphones: Ints) -> Ints:
    """(n, longest): the tied states of triphones (n, 4: the numbers of the left, spoken and right
    phones, and the position in the word), with -1 past the end of an HMM.
    """
    window = model.window
    phones = triphones[:, 1 - window.centre :][:, : window.width]
    classes = model.hmms.classes[triphones[:, 1]]
    states = np.stack(
        [model.state_map(np.column_stack([phones, k, triphones[:, 3]])) for k in classes.T], 1
    )
    require((states >= 0)[classes >= 0].all(), "the model has no state for some triphones")
    return np.where(classes >= 0, states, -1)


def spelt_entries(model: Model, names: Sequence[str]) -> list[Entry]:
    """The lexicon, with these names (symbols * POSITIONS) for each phone at each position."""
    spoken = np.array(names, object)[model.compiler.pronunciations.units].tolist()
    bounds = pairwise(model.words.phone_offsets.tolist())
    return [
        entry._replace(phones=tuple(spoken[first:last]))
        for entry, (first, last) in zip(model.words.entries(), bounds, strict=True)
    ]
