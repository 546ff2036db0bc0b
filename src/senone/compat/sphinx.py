"""Writing a model as a folder that PocketSphinx decodes with."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from senone.arrays import Floats, Ints
from senone.compat.sphinx_htk import spelt_entries, triphone_gmms, triphone_states
from senone.compat.sphinx_senones import Senones
from senone.errors import require
from senone.features.sphinx import sphinx_options
from senone.formats import sphinx
from senone.formats.files import PathLike, write_folder
from senone.formats.lexicon import Entry
from senone.model import Model
from senone.phonology.phones import ALONE, INSIDE, POSITIONS

_FILLERS = (sphinx.SILENCE, "+SPN+")
_MOST_PHONES = 255
_MOST_SENONES = 2**15 - 2
_MOST_HMM_STATES = 5


def export(model: Model, folder: PathLike) -> None:
    """Write what `pocketsphinx.Decoder(hmm=folder, dict=folder / "dictionary")` loads."""
    gmms = triphone_gmms(model, "PocketSphinx")
    options = sphinx_options(model.front_end)
    names = [*_FILLERS, *model.phones.symbols[2:]]
    length = _hmm_length(model)
    require(
        len(names) <= _MOST_PHONES,
        f"PocketSphinx takes {_MOST_PHONES} phones, and this model has {len(names)}; "
        "train on a lexicon with fewer",
    )
    require(len(set(names)) == len(names), f"rename the phones {' and '.join(_FILLERS)}")
    require(
        not Path(folder, "sendump").exists() and not Path(folder, "feature_transform").exists(),
        f"{folder}: PocketSphinx would also load files of the model that is here; use a new folder",
    )
    order = sorted(range(len(names)), key=lambda symbol: names[symbol].encode())
    rank, senones = np.argsort(order), Senones(model, gmms, len(names) * length)
    units = model.compiler.pronunciations.units
    whole_words = units[units % POSITIONS == ALONE] // POSITIONS

    listed, transitions = [np.zeros((0, 4 + length), int)], []
    for symbol in order:
        triphones, states = _triphones(model, symbol)
        states = states[:, :length]
        for k in range(length):
            tied = np.unique(states[:, k])
            senones.add_context_free(tied)
            keys = np.stack(np.broadcast_arrays(tied, model.phones.numbers[symbol, ALONE], k), 1)
            transitions.append(senones.shares(tied) @ model.hmms.rows(keys))
        if symbol >= len(_FILLERS) and (states != states[0]).any():
            if symbol in whole_words:
                _blur_right(states.reshape(len(names) - 1, -1, POSITIONS, length), senones)
            triphones[:, :3] = rank[triphones[:, :3]]
            rows = np.hstack([triphones, states + senones.first_tied])
            listed.append(rows[_needed(triphones, states)])
    weights, means, variances = senones.padded()
    require(
        len(weights) <= _MOST_SENONES,
        f"PocketSphinx takes {_MOST_SENONES:,} senones, and this model needs {len(weights):,}; "
        "train with fewer --states",
    )
    definition = sphinx.Definition(
        tuple(names[s] for s in order), _FILLERS, len(weights), *np.hsplit(np.vstack(listed), [4])
    )
    noises = [Entry(word, _FILLERS[:1]) for word in sphinx.SILENT_WORDS]
    files = {
        "mdef": sphinx.definition_file(definition),
        "means": sphinx.gaussians_file(means),
        "variances": sphinx.gaussians_file(variances),
        "mixture_weights": sphinx.array_file(weights[:, None]),
        "transition_matrices": sphinx.array_file(_forward(np.array(transitions), length)),
        "feat.params": sphinx.options_file(options),
        "dictionary": sphinx.dictionary_file(_entries(model, names)),
        "noisedict": sphinx.dictionary_file([*noises, Entry("++SPN++", _FILLERS[1:])]),
    }
    write_folder(folder, files)


def _hmm_length(model: Model) -> int:
    lengths = (model.hmms.classes[model.phones.numbers] >= 0).sum(-1)
    require(
        lengths.min() == lengths.max() <= _MOST_HMM_STATES,
        f"PocketSphinx needs HMMs of one length, at most {_MOST_HMM_STATES} states, and these have "
        f"{lengths.min()} to {lengths.max()}; train with --front-end sphinx --until tri",
    )
    return int(lengths.max())


def _triphones(model: Model, symbol: int) -> tuple[Ints, Ints]:
    """A symbol in every context, seen or not (n, 4: symbol, left, right, position), with the
    position changing fastest; and its tied states there (n, longest).
    """
    numbers = model.phones.numbers
    # PocketSphinx calls a neighbouring filler silence.
    beside = np.delete(np.arange(len(numbers)), 1)
    grid = np.meshgrid(symbol, beside, beside, np.arange(POSITIONS), indexing="ij")
    triphones = np.stack(grid, -1).reshape(-1, 4)
    _, left, right, position = triphones.T
    contexts = [numbers[left, ALONE], numbers[symbol, position], numbers[right, ALONE], position]
    return triphones, triphone_states(model, np.stack(contexts, 1))


def _needed(triphones: Ints, states: Ints) -> Ints:
    """The rows to list. For a missing one, PocketSphinx takes the triphone inside a word."""
    inside = triphones[:, 3] == INSIDE
    return np.flatnonzero(inside | (states != states[inside].repeat(POSITIONS, 0)).any(1))


def _blur_right(states: Ints, senones: Senones) -> None:
    """Change states (left, right, position, HMM state) for a phone that is a word by itself.

    PocketSphinx's n-gram search scores such a word as if silence followed it, whatever does. So
    that entry gets the states of all the right contexts, pooled.
    """
    for beside in states[:, :, ALONE]:
        beside[0] = [senones.pool(np.unique(column)) for column in beside.T]


def _forward(rows: Floats, length: int) -> Floats:
    """(phones, length, length + 1) from rows (phones * length, longest + 1).

    PocketSphinx has no way back, so the chance of going back becomes one of staying. Silence can
    still go round again, as a second pause.
    """
    matrices = rows[:, [*range(length), -1]].reshape(-1, length, length + 1)
    require(
        not np.triu(matrices, 3).any(),
        "PocketSphinx lets an HMM skip only one state; train with --front-end sphinx --until tri",
    )
    back = np.tril(matrices, -1).sum(2, keepdims=True)
    return np.asarray(np.triu(matrices) + back * np.eye(length, length + 1))


def _entries(model: Model, names: list[str]) -> Iterator[Entry]:
    entries = spelt_entries(model, [name for name in names for _ in range(POSITIONS)])
    # Of homophones that tie, our decoder takes the first word, and PocketSphinx's the last.
    places = {word: place for place, word in enumerate(model.words.words)}
    for entry in sorted(entries, key=lambda entry: -places[entry.word]):
        if entry.word not in sphinx.SILENT_WORDS:
            yield entry
        else:
            require(
                entry.phones == _FILLERS[:1],
                f"Sphinx keeps the word {entry.word} for silence; respell it in the lexicon",
            )
