"""The Montreal Forced Aligner's acoustic models. A zip is read in memory, and never unpacked."""

from __future__ import annotations

import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from senone.compat.kaldi.importing import POSITION_MARKS, Files, assemble, phone_table
from senone.errors import InputError, require
from senone.features import FrontEnd, Mfcc, deltas, splice
from senone.formats.kaldi.transitions import read_transition_model
from senone.hmm import Pauses
from senone.model import Model
from senone.phonology import Lexicon

MOST_BYTES = 1 << 29

_NAMES = ("final.mdl", "final.alimdl", "tree", "lda.mat", "phones.txt", "meta.json", "meta.yaml")
_MFCC_NAMES = {
    "sample_frequency": "sample_rate",
    "frame_length": "frame_length",
    "frame_shift": "frame_shift",
    "num_mel_bins": "bands",
    "num_coefficients": "cepstra",
    "low_frequency": "low",
    "high_frequency": "high",
    "preemphasis_coefficient": "preemphasis",
    "cepstral_lifter": "lifter",
    "dither": "dither",
    "snip_edges": "snip_edges",
    "use_energy": "use_energy",
}
_PAUSE_NAMES = {
    "silence_probability": "after_word",
    "initial_silence_probability": "at_start",
    "final_silence_correction": "end_with",
    "final_non_silence_correction": "end_without",
}


def load_mfa(path: Path) -> Model:
    """From a zip, its unpacked folder, or a folder with acoustic/ and dictionary/ in it."""
    if path.is_dir():
        files = Files.of_folder(path / "acoustic" if (path / "acoustic").is_dir() else path, _NAMES)
    else:
        files = Files(str(path), _unzip(path))
    try:
        model = _model(files, _metadata(files))
    except InputError:
        raise
    except (ValueError, TypeError, AttributeError, LookupError, ArithmeticError) as error:
        raise InputError(f"{path}: its metadata cannot be used ({error})") from None
    dictionaries = list(path.glob("dictionary/*.dict")) if path.is_dir() else []
    return model.with_lexicon(Lexicon.load(dictionaries[0]) if len(dictionaries) == 1 else None)


def _unzip(path: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {PureWindowsPath(info.filename): info for info in archive.infolist()}
            for name in members:
                require(
                    not name.anchor and ".." not in name.parts, f"{name} lies outside its folder"
                )
            size = sum(info.file_size for info in members.values())
            require(
                size <= MOST_BYTES, f"it unpacks to {size:,} bytes; the limit is {MOST_BYTES:,}"
            )
            folders = [name.parent for name in members if name.name == "final.mdl"]
            require(len(folders) == 1, "it must hold exactly one final.mdl")
            found = {
                name: members[folders[0] / name] for name in _NAMES if folders[0] / name in members
            }
            # Other methods, and a read with no size, unpack without regard to the stated size.
            usual = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            require(
                all(i.compress_type in usual for i in found.values()), "its compression is unusual"
            )
            return {name: archive.open(info).read(info.file_size) for name, info in found.items()}
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError) as error:
        raise InputError(f"{path}: not a usable MFA model: {error}") from None


def _metadata(files: Files) -> dict[str, Any]:
    if "meta.json" in files.contents:
        return dict(json.loads(files.contents["meta.json"]))
    import yaml

    try:
        return dict(
            yaml.safe_load(files.text("meta.yaml")) if "meta.yaml" in files.contents else {}
        )
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None


def _renamed(settings: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    return {
        ours: settings[theirs] for theirs, ours in names.items() if settings.get(theirs) is not None
    }


def _model(files: Files, meta: dict[str, Any]) -> Model:
    features = meta.get("features")
    features = features if isinstance(features, dict) else {}
    for name, lacking in {
        "pitch": features.get("use_pitch") or features.get("pitch"),
        "voicing": features.get("use_voicing") and features.get("use_pitch"),
        f"{features.get('type')} features": features.get("type", "mfcc") != "mfcc",
        f"the {meta.get('architecture')} architecture": meta.get("architecture", "gmm-hmm")
        != "gmm-hmm",
    }.items():
        require(not lacking, f"{files.name}: the model needs {name}, which senone does not have")
    mfcc = replace(Mfcc(high=7800), **_renamed(features, _MFCC_NAMES))
    # The files are believed over the flags, which say "deltas" even beside an LDA matrix.
    projection = deltas(mfcc.cepstra)
    if "lda.mat" in files.contents:
        left, right = (features.get(f"splice_{side}_context") or 3 for side in ("left", "right"))
        projection = splice(mfcc.cepstra, left, right).then(files.matrix("lda.mat"))
    front_end = FrontEnd(mfcc, projection, features.get("uses_cmvn", True))
    silences = meta.get("optional_silence_phone", "sil"), meta.get("oov_phone", "spn")
    model = assemble(files, front_end, _phone_numbers(files, meta), *silences)
    return replace(
        model, pauses=Pauses(**{k: v for k, v in _renamed(meta, _PAUSE_NAMES).items() if v})
    )


def _phone_numbers(files: Files, meta: dict[str, Any]) -> dict[str, int]:
    if meta.get("phone_mapping"):
        return {str(name): int(number) for name, number in meta["phone_mapping"].items()}
    if "phones.txt" in files.contents:
        return phone_table(files)
    # Older models list only the phones. Each of MFA's numberings has a different size.
    count = len(files.read("final.mdl", read_transition_model).topologies)
    for silences in (["sil", "spn"], ["sil", "sp", "spn"]):
        for marks in (POSITION_MARKS, ("",)):
            names = [name + mark for name in silences for mark in dict.fromkeys(("", *marks))]
            names += [
                name + mark for name in sorted(map(str, meta.get("phones", []))) for mark in marks
            ]
            if len(names) == count:
                return {name: number for number, name in enumerate(names, 1)}
    raise InputError(f"{files.name}: nothing in it names its {count} phones")
