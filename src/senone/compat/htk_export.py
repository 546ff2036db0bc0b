"""Writing a model as HTK's definitions, tied list, trees and dictionary."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from senone.arrays import Floats, Ints, unique_rows
from senone.compat.htk_phones import Units
from senone.compat.htk_trees import forest
from senone.compat.sphinx_htk import spelt_entries, triphone_gmms, triphone_states
from senone.emissions import DiagonalGmms
from senone.formats import htk
from senone.formats.files import PathLike, write_folder
from senone.formats.lexicon import Entry
from senone.model import Model
from senone.phonology.phones import ALONE, BEGIN, END, POSITIONS

_ENDS = ("SENT-START", "SENT-END")


def export(model: Model, folder: PathLike) -> None:
    """Write macros, hmmdefs, tiedlist, trees and dictionary. The features are of the kind USER."""
    gmms = triphone_gmms(model, "HTK")
    units = Units(model)
    states = _states(gmms)
    hmms, tied = _hmms(model, units, list(states.values()))
    floor = {"v": {"varFloor1": gmms.variances.min(0)}}
    silence = (units.names[units.of[ALONE]],)
    ends = [Entry(word, silence) for word in _ENDS if word not in model.words.words]
    entries = spelt_entries(model, [units.names[unit] for unit in units.of])
    files = {
        "macros": htk.models_text(htk.ModelSet("USER", gmms.dim, floor)),
        "hmmdefs": htk.models_text(htk.ModelSet("USER", gmms.dim, {"s": states, "h": hmms})),
        "tiedlist": htk.tied_list_text(tied),
        "trees": htk.trees_text(forest(model, units, list(states))),
        "dictionary": htk.dictionary_text(_with_pauses(entries, silence), ends),
    }
    write_folder(folder, {name: text.encode() for name, text in files.items()})


def _states(gmms: DiagonalGmms) -> dict[str, htk.State]:
    gaussians = list(map(htk.Gaussian, gmms.means, gmms.variances))
    return {
        f"ST_{state}": htk.State(gmms.weights[first:last], tuple(gaussians[first:last]))
        for state, (first, last) in enumerate(pairwise(gmms.offsets.tolist()))
    }


def _with_pauses(entries: list[Entry], silence: tuple[str, ...]) -> list[Entry]:
    """HTK's networks have no optional silence, so each pronunciation also comes with a pause."""
    paused = [entry._replace(phones=entry.phones + silence) for entry in entries]
    return [entry for pair in zip(entries, paused, strict=True) for entry in pair]


def _triphones(model: Model, units: Units) -> Ints:
    """(n, 3): every phone alone, and every triphone that a string of the lexicon's words has."""
    alone = np.pad(np.arange(1, len(units.names))[:, None], ((0, 0), (1, 1)))
    if model.window.width == 1:
        return alone
    words = model.compiler.pronunciations
    spoken, positions = units.of[words.units], words.units % POSITIONS
    starts, ends = (np.isin(positions, [edge, ALONE]) for edge in (BEGIN, END))
    # -1 stands for whatever the neighbouring word has there.
    rows = [
        np.where(starts, -1, np.roll(spoken, 1)),
        spoken,
        np.where(ends, -1, np.roll(spoken, -1)),
    ]
    triphones = unique_rows(np.stack(rows, 1))[0]
    for column, beside in ((0, spoken[ends]), (2, spoken[starts])):
        choices, is_open = np.union1d(beside, 0), triphones[:, column] < 0
        filled = triphones[is_open].repeat(len(choices), 0)
        filled[:, column] = np.tile(choices, is_open.sum())
        triphones = np.vstack([triphones[~is_open], filled])
    return unique_rows(np.vstack([alone, triphones]))[0]


def _hmms(
    model: Model, units: Units, states: list[htk.State]
) -> tuple[dict[str, htk.Hmm], dict[str, str]]:
    """The physical HMMs, and the physical name of each logical one."""
    triphones = _triphones(model, units)
    centres = triphones[:, 1]
    contexts = np.column_stack([units.numbers[triphones], units.positions[centres]])
    distinct, places = unique_rows(np.column_stack([centres, triphone_states(model, contexts)]))
    names = np.array(units.names, object)
    left, right = (np.where(names == "", "", side) for side in (names + "-", "+" + names))
    logical = left[triphones[:, 0]] + names[centres] + right[triphones[:, 2]]
    physical = logical[np.unique(places, return_index=True)[1]]

    tied = distinct[:, 1:]
    rows, hmm_states = np.nonzero(tied >= 0)
    keys = np.stack([tied[rows, hmm_states], units.numbers[distinct[rows, 0]], hmm_states], 1)
    probabilities = np.split(model.hmms.rows(keys), np.flatnonzero(hmm_states == 0)[1:])
    hmms = {
        name: htk.Hmm(tuple(states[state] for state in row if state >= 0), _matrix(leaving))
        for name, row, leaving in zip(physical, tied.tolist(), probabilities, strict=True)
    }
    return hmms, dict(zip(logical, physical[places], strict=True))


def _matrix(leaving: Floats) -> Floats:
    """Rows (states, longest + 1) with HTK's entry and exit states around them."""
    matrix = np.zeros((len(leaving) + 2,) * 2)
    matrix[0, 1], matrix[1:-1, 1:] = 1, leaving[:, [*range(len(leaving)), -1]]
    return matrix
