"""Our model as a Kaldi model folder, with a lang folder inside it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from senone.arrays import Ints, int32, owners, unique_rows
from senone.compat.kaldi.acoustic import GmmModel
from senone.compat.kaldi.folders import LEXICON, PAUSE_NAMES
from senone.compat.kaldi.front_ends import option_files
from senone.compat.kaldi.lang import KaldiPhones, kaldi_word, lang_files
from senone.compat.kaldi.trees import as_kaldi_tree, transition_model
from senone.errors import require
from senone.formats.files import PathLike, write_folder
from senone.formats.kaldi.streams import to_bytes
from senone.formats.kaldi.transitions import Hmm, HmmState, TransitionModel
from senone.formats.kaldi.trees import write_tree
from senone.hmm import Hmms, StateMap
from senone.model import Model
from senone.search.paths import Paths
from senone.search.speakers import mixtures


def export(model: Model, folder: PathLike) -> None:
    write_folder(folder, KaldiExport(model).files())


class KaldiExport:
    """The model in Kaldi's terms, where a phone's place in its word makes it another phone."""

    def __init__(self, model: Model) -> None:
        require(
            not model.vtln, "Kaldi's scripts cannot choose this model's warps; train without --vtln"
        )
        self.model, self.phones = model, KaldiPhones(model.phones)
        self.state_map = self._state_map()
        self.transitions = self._transitions()

    def _state_map(self) -> StateMap:
        ours, window = self.model.state_map, self.model.window
        require(ours.decisions.columns <= window.width + 2, "Kaldi's trees cannot ask about tags")
        described = np.vstack([[0, 0], self.model.phones.units()[self.phones.units]])
        # What each of Kaldi's values is in a column of phones, of classes and of positions.
        meanings = np.stack([described[:, 0], np.arange(len(described)), described[:, 1]])
        table = ours.widened(len(described))
        columns = ours.nodes[:, 0]
        used, rows = unique_rows(
            np.stack([(columns - window.width + 1).clip(0), ours.nodes[:, 1]], 1)
        )
        partitions = np.column_stack(
            [table[used[:, 1:], meanings[used[:, 0]]], table[used[:, 1], -1]]
        )
        nodes = np.stack(
            [np.where(columns > window.width, window.centre, columns), rows, ours.nodes[:, 2]], 1
        )
        return StateMap(int32(nodes), int32(partitions), ours.children)

    def _transitions(self) -> TransitionModel:
        hmms = self.model.hmms
        numbers = np.append(0, self.model.phones.numbers.ravel()[self.phones.units])
        topologies = {phone: _hmm(hmms, number) for phone, number in enumerate(numbers[1:], 1)}
        untrained = transition_model(topologies, self.model.window, self.state_map)
        table = untrained.transitions[1:]
        rows = hmms.rows(np.stack([table["pdf"], numbers[table["phone"]], table["state"]], 1))
        chosen = rows[np.arange(len(rows)), np.where(table["is_exit"], -1, table["target"])]
        return replace(untrained, log_probabilities=np.log(np.append(1, chosen).clip(1e-30)))

    def files(self) -> dict[str, bytes]:
        model = self.model
        texts, matrix = option_files(model.front_end)
        texts["phones.txt"] = self.phones.table()
        texts["phones/optional_silence.txt"] = f"{model.phones.symbols[0]}\n"
        texts["silprob.txt"] = "".join(
            f"{k} {getattr(model.pauses, v)}\n" for k, v in PAUSE_NAMES.items()
        )
        tree = as_kaldi_tree(model.window, self.state_map)
        files = {"tree": to_bytes(lambda writer: write_tree(writer, tree))}
        for name, emissions in {
            "final.mdl": model.emissions,
            "final.alimdl": model.first_pass,
        }.items():
            if emissions:
                files[name] = to_bytes(GmmModel(self.transitions, mixtures(emissions)).write)
        if matrix is not None:
            files["final.mat"] = to_bytes(lambda writer: writer.matrix(matrix))
        if record := model.training:
            files["final.occs"] = to_bytes(lambda writer: writer.vector(record.occupancy))
        if model.lexicon:
            texts[LEXICON] = "".join(
                f"{kaldi_word(word)} {' '.join(map('{:.9f}'.format, numbers))} {' '.join(phones)}\n"
                for word, phones, numbers in model.lexicon.entries()
            )
            lang = lang_files(model, self.phones, self.transitions.topologies)
            files |= {f"lang/{name}": data for name, data in lang.items()}
        return files | {name: text.encode() for name, text in texts.items()}

    def alignment(self, path: Paths) -> Ints:
        """Each frame's transition number. As in Kaldi, a state's self-loops follow its exit."""
        table, longest = self.transitions.transitions, self.model.hmms.classes.shape[1]
        phones = self.phones.of_units[path.units][owners(path.phone_offsets)]

        def keys(phone: Ints, state: Ints, pdf: Ints, target: Ints) -> Ints:
            sizes = len(self.phones.names) + 1, longest, self.state_map.states, longest + 1
            return np.asarray(np.ravel_multi_index((phone, state, pdf, target), sizes, "wrap"))

        # Kaldi lists its transitions in this same order, with the exit last.
        known = keys(
            table["phone"],
            table["state"],
            table["pdf"],
            np.where(table["is_exit"], -1, table["target"]),
        )[1:]
        loops, exits = (
            1 + np.searchsorted(known, keys(phones, path.hmm_states, path.states, targets))
            for targets in (path.hmm_states, path.successors())
        )
        numbers = loops.repeat(path.lengths)
        numbers[path.starts] = exits
        return int32(numbers)


def _hmm(hmms: Hmms, number: int) -> Hmm:
    classes = [value for value in hmms.classes[number].tolist() if value >= 0]
    rows = hmms.priors[number][:, [*range(len(classes)), -1]].tolist()
    states = (
        HmmState(value, value, tuple((to, p) for to, p in enumerate(row) if p > 0))
        for value, row in zip(classes, rows, strict=False)
    )
    return (*states, HmmState(-1, -1, ()))
