"""Kaldi's model files as our mixtures, and back."""

from __future__ import annotations

from typing import NamedTuple

from senone.emissions import DiagonalGmms
from senone.formats.kaldi.gmms import Mixtures, read_mixtures, write_mixtures
from senone.formats.kaldi.streams import Reader, Writer
from senone.formats.kaldi.transitions import (
    TransitionModel,
    read_transition_model,
    write_transition_model,
)


class GmmModel(NamedTuple):
    """What a .mdl file holds."""

    transitions: TransitionModel
    gmms: DiagonalGmms

    @staticmethod
    def read(reader: Reader) -> GmmModel:
        transitions, gmms = read_transition_model(reader), DiagonalGmms(*read_mixtures(reader))
        reader.check(
            transitions.pdfs <= gmms.states, "the transitions use states that have no mixture"
        )
        return GmmModel(transitions, gmms)

    def write(self, writer: Writer) -> None:
        write_transition_model(writer, self.transitions)
        write_mixtures(writer, as_mixtures(self.gmms))


def as_mixtures(gmms: DiagonalGmms) -> Mixtures:
    return Mixtures(gmms.offsets, gmms.weights, gmms.means, gmms.variances)
