"""Kaldi's model files as our mixtures, and back."""

from __future__ import annotations

from typing import NamedTuple

from senone.emissions import DiagonalGmms, SubspaceGmm
from senone.emissions.background import Background
from senone.emissions.full import FullGmm
from senone.formats.kaldi.full_gmms import FullMixture, read_full_mixture
from senone.formats.kaldi.gmms import Mixtures, read_mixtures, write_mixtures
from senone.formats.kaldi.streams import Reader, Writer
from senone.formats.kaldi.subspace import Sgmm, read_sgmm, write_sgmm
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


def read_full_gmm(reader: Reader) -> FullGmm:
    return FullGmm(*read_full_mixture(reader))


def as_full_mixture(gmm: FullGmm) -> FullMixture:
    return FullMixture(gmm.weights, gmm.means, gmm.covariances)


class SgmmModel(NamedTuple):
    """What an sgmm2 .mdl file holds."""

    transitions: TransitionModel
    sgmm: SubspaceGmm

    @staticmethod
    def read(reader: Reader) -> SgmmModel:
        transitions, record = read_transition_model(reader), read_sgmm(reader)
        sgmm = SubspaceGmm(Background(FullGmm(*record.background)), *record[1:])
        reader.check(
            transitions.pdfs <= sgmm.states, "the transitions use states that the model lacks"
        )
        return SgmmModel(transitions, sgmm)

    def write(self, writer: Writer) -> None:
        arrays = (getattr(self.sgmm, name) for name in Sgmm._fields[1:])
        write_transition_model(writer, self.transitions)
        write_sgmm(
            writer, Sgmm(as_full_mixture(self.sgmm.background.gmm), *arrays), self.sgmm.normalisers
        )
