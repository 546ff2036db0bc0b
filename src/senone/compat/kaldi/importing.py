"""Our model from Kaldi's files, wherever they were found."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from senone.adaptation import Fmllr
from senone.arrays import Floats, int32, sum_by, unique_rows
from senone.compat.kaldi.acoustic import GmmModel
from senone.compat.kaldi.trees import read_state_map
from senone.errors import InputError, require
from senone.features import FrontEnd, deltas
from senone.formats.files import decode_text
from senone.formats.kaldi.locations import Source
from senone.formats.kaldi.streams import Reader, Value, parse
from senone.formats.kaldi.transitions import Hmm, TransitionModel
from senone.hmm import Hmms, Topology
from senone.model import Model
from senone.phonology import PhoneSet

# In the order of senone.phonology.phones: begin, end, inside, alone.
POSITION_MARKS = ("_B", "_E", "_I", "_S")


@dataclass(frozen=True)
class Files:
    """A model's files by name, and what to call the place that holds them."""

    name: str
    contents: Mapping[str, bytes]

    @staticmethod
    def of_folder(folder: Path, names: Iterable[str]) -> Files:
        found = [name for name in names if (folder / name).is_file()]
        return Files(str(folder), {name: (folder / name).read_bytes() for name in found})

    def _bytes(self, name: str) -> bytes:
        require(name in self.contents, f"{self.name}: a model needs {name}, and there is none")
        return self.contents[name]

    def text(self, name: str) -> str:
        return decode_text(self._bytes(name), f"{self.name}/{name}")

    def read(self, name: str, read: Callable[[Reader], Value]) -> Value:
        return parse(Source(f"{self.name}/{name}", self._bytes(name)), read)

    def matrix(self, name: str) -> Floats:
        matrix = self.read(name, lambda reader: reader.matrix().astype(float))
        require(np.isfinite(matrix).all(), f"{self.name}/{name}: a value is not finite")
        return matrix


def phone_table(files: Files) -> dict[str, int]:
    table = {}
    for number, line in enumerate(files.text("phones.txt").split("\n"), 1):
        if fields := line.split():
            well_formed = len(fields) == 2 and fields[1].isdecimal() and len(fields[1]) < 9
            require(
                well_formed, f"{files.name}/phones.txt, line {number}: expected a name and a number"
            )
            table[fields[0]] = int(fields[1])
    return table


def assemble(
    files: Files, front_end: FrontEnd, numbers: Mapping[str, int], silence: str, filler: str
) -> Model:
    """From final.mdl, tree and, if the model is speaker-adaptive, final.alimdl."""
    transitions, gmms = files.read("final.mdl", GmmModel.read)
    window, state_map = files.read("tree", read_state_map)
    adaptive = "final.alimdl" in files.contents
    first_pass = files.read("final.alimdl", GmmModel.read).gmms if adaptive else None
    has_deltas = np.array_equal(front_end.projection.matrix, deltas(front_end.mfcc.cepstra).matrix)
    stage = "mono" if window.width == 1 else "tri" if has_deltas else "lda"
    try:
        known = {
            name: number for name, number in numbers.items() if number in transitions.topologies
        }
        require(len(known) == len(transitions.topologies), "the list of phones is another model's")
        return Model(
            "sat" if adaptive else stage,
            "tree" if window.width > 1 else "none",
            front_end,
            _phone_set(known, silence, filler),
            _hmms(transitions),
            window,
            state_map,
            gmms,
            fmllr=Fmllr() if adaptive else None,
            first_pass=first_pass,
            imported=True,
        )
    except InputError as error:
        raise InputError(f"{files.name}: {error}") from None


def _phone_set(numbers: Mapping[str, int], silence: str, filler: str) -> PhoneSet:
    def base(name: str) -> str:
        return name[:-2] if all(name[:-2] + mark in numbers for mark in POSITION_MARKS) else name

    bases = list(dict.fromkeys(map(base, sorted(numbers, key=numbers.__getitem__))))
    folded = {name.lower(): name for name in bases} | dict(zip(bases, bases, strict=True))
    require(
        silence in folded,
        f"no phone is called {silence}; name the pause in phones/optional_silence.txt",
    )
    special = [folded[silence], folded.get(filler, folded[silence])]
    symbols = [*special, *(name for name in bases if name not in special)]
    table = [
        [numbers.get(name + mark) or numbers[name] for mark in POSITION_MARKS] for name in symbols
    ]
    # The pause between words is in no word, so it has no mark.
    table[0][-1] = numbers.get(symbols[0], table[0][-1])
    if special[0] == special[1]:
        symbols[1] = "spn"
    return PhoneSet(tuple(symbols), int32(table))


def _topology(hmm: Hmm) -> Topology:
    require(
        all(state.forward_class == state.loop_class >= 0 for state in hmm[:-1]),
        "it has a chain topology, or a state that does not emit inside an HMM; senone has neither",
    )
    probabilities = np.zeros((len(hmm) - 1, len(hmm)))
    for row, state in zip(probabilities, hmm, strict=False):
        for target, probability in state.transitions:
            row[target] = min(probability, 1)
    return Topology(int32([state.forward_class for state in hmm[:-1]]), probabilities)


def _hmms(model: TransitionModel) -> Hmms:
    shapes = {hmm: _topology(hmm) for hmm in set(model.topologies.values())}
    phones = range(max(model.topologies) + 1)
    hmms = Hmms.of([shapes.get(model.topologies.get(phone, ())) for phone in phones])
    table, width = model.transitions[1:], hmms.priors.shape[2]
    keys, rows = unique_rows(np.stack([table["pdf"], table["phone"], table["state"]], 1))
    cells = rows * width + np.where(table["is_exit"], width - 1, table["target"])
    probabilities = sum_by(cells, np.exp(model.log_probabilities[1:]), len(keys) * width)
    return replace(
        hmms, keys=int32(keys), probabilities=probabilities.reshape(-1, width).clip(max=1)
    )
