"""Loading the folder that one of Kaldi's training scripts wrote."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from senone.compat.kaldi.front_ends import CMVN_OPTIONS, context_projection, read_mfcc
from senone.compat.kaldi.importing import Files, assemble, phone_table
from senone.compat.kaldi.options import config_words, parse_options
from senone.errors import InputError, require
from senone.features import FrontEnd
from senone.formats.files import read_text
from senone.hmm import Pauses
from senone.model import Model
from senone.phonology import Lexicon

LEXICON = "lexiconp_silprob.txt"
# The rows of Kaldi's silprob.txt.
PAUSE_NAMES = {
    "<s>": "at_start",
    "</s>_s": "end_with",
    "</s>_n": "end_without",
    "overall": "after_word",
}
_NAMES = ("final.mdl", "final.alimdl", "final.mat", "tree", "phones.txt")


def load_folder(folder: Path) -> Model:
    files = Files.of_folder(folder, _NAMES)
    require("final.mdl" in files.contents, f"{folder}: not a model, since it has no final.mdl")
    silence = _words(folder / "phones/optional_silence.txt") or ["sil"]
    model = assemble(files, _front_end(folder, files), phone_table(files), silence[0], "spn")
    rows = _words(folder / "silprob.txt")
    try:
        pauses = Pauses(
            **{PAUSE_NAMES[k]: float(v) for k, v in zip(rows[::2], rows[1::2], strict=True)}
        )
    except (KeyError, ValueError):
        raise InputError(
            f"{folder / 'silprob.txt'}: expected {', '.join(PAUSE_NAMES)}, with values"
        ) from None
    lexicons = [path for name in (LEXICON, "lexicon.txt") if (path := folder / name).is_file()]
    return replace(model, lexicon=Lexicon.load(lexicons[0]) if lexicons else None, pauses=pauses)


def _words(path: Path) -> list[str]:
    return config_words(read_text(path)) if path.is_file() else []


def _front_end(folder: Path, files: Files) -> FrontEnd:
    # Kaldi keeps the MFCC settings with the recipe, and wrong ones would fail silently.
    above = list(folder.absolute().parents)[:3]
    places = [folder / "mfcc.conf", *(place / "conf/mfcc.conf" for place in (folder, *above))]
    config = next((place for place in places if place.is_file()), None)
    if config is None:
        raise InputError(f"{folder}: copy into it the mfcc.conf that its features were made with")
    try:
        mfcc = read_mfcc(_words(config))
        cmvn = parse_options(_words(folder / "cmvn_opts"), CMVN_OPTIONS)
        require(
            not cmvn["norm_vars"],
            "the model needs variance normalisation, which senone does not have",
        )
        if "final.mat" in files.contents:
            spliced = context_projection(
                "splice-feats", _words(folder / "splice_opts"), mfcc.cepstra
            )
            projection = spliced.then(files.matrix("final.mat"))
        else:
            projection = context_projection(
                "add-deltas", _words(folder / "delta_opts"), mfcc.cepstra
            )
    except InputError as error:
        raise InputError(f"{folder}, with {config}: {error}") from None
    return FrontEnd(mfcc, projection, cmvn["norm_means"])
