"""Train HMM acoustic models, align speech with them and recognise it."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from senone.version import VERSION as __version__

if TYPE_CHECKING:
    from senone.compat.loading import load
    from senone.corpus import Corpus
    from senone.errors import InputError
    from senone.formats.arpa import LanguageModel
    from senone.model import Model
    from senone.phonology import Lexicon
    from senone.recipes.adapt import adapt
    from senone.recipes.check import check
    from senone.recipes.corpora import align_corpus, assess_corpus, decode_corpus
    from senone.recipes.coverage import polyphone_coverage
    from senone.recipes.failures import Failure
    from senone.recipes.harvest import harvest
    from senone.recipes.identify import identify_corpus
    from senone.recipes.port import port
    from senone.recipes.sgmm import SubspaceOptions
    from senone.recipes.state_tying import Tying
    from senone.recipes.train import train
    from senone.search.aligner import Aligner, Alignment, Interval
    from senone.search.assessment import Assessor
    from senone.search.decoder import Decoder, Decoding
    from senone.search.identifier import Identifier
    from senone.search.rover import Voting, rover
    from senone.search.timing import Timing

__all__ = [
    "Aligner",
    "Alignment",
    "Assessor",
    "Corpus",
    "Decoder",
    "Decoding",
    "Failure",
    "Identifier",
    "InputError",
    "Interval",
    "LanguageModel",
    "Lexicon",
    "Model",
    "SubspaceOptions",
    "Timing",
    "Tying",
    "Voting",
    "__version__",
    "adapt",
    "align_corpus",
    "assess_corpus",
    "check",
    "decode_corpus",
    "harvest",
    "identify_corpus",
    "load",
    "polyphone_coverage",
    "port",
    "rover",
    "train",
]

# Names are imported on first use, so that a command pays only for what it runs.
_HOMES = {
    "Aligner": "search.aligner",
    "Alignment": "search.aligner",
    "Assessor": "search.assessment",
    "Corpus": "corpus",
    "Decoder": "search.decoder",
    "Decoding": "search.decoder",
    "Failure": "recipes.failures",
    "Identifier": "search.identifier",
    "InputError": "errors",
    "Interval": "search.aligner",
    "LanguageModel": "formats.arpa",
    "Lexicon": "phonology",
    "Model": "model",
    "SubspaceOptions": "recipes.sgmm",
    "Timing": "search.timing",
    "Tying": "recipes.state_tying",
    "Voting": "search.rover",
    "adapt": "recipes.adapt",
    "align_corpus": "recipes.corpora",
    "assess_corpus": "recipes.corpora",
    "check": "recipes.check",
    "decode_corpus": "recipes.corpora",
    "harvest": "recipes.harvest",
    "identify_corpus": "recipes.identify",
    "load": "compat.loading",
    "polyphone_coverage": "recipes.coverage",
    "port": "recipes.port",
    "rover": "search.rover",
    "train": "recipes.train",
}
_PACKAGES = (
    "adaptation",
    "compat",
    "emissions",
    "features",
    "hmm",
    "phonology",
    "report",
    "search",
    "tying",
)


def __getattr__(name: str) -> object:
    if name in _HOMES:
        return getattr(importlib.import_module(f"senone.{_HOMES[name]}"), name)
    if name in _PACKAGES:
        return importlib.import_module(f"senone.{name}")
    raise AttributeError(f"module 'senone' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES]
