"""An alignment folder like those of Kaldi's align scripts, to train neural networks from."""

from __future__ import annotations

import gzip
import os
import shlex
from collections.abc import Mapping

from senone.arrays import Ints
from senone.compat.kaldi.exporting import KaldiExport
from senone.compat.kaldi.lang import kaldi_word
from senone.corpus import Corpus, Utterance
from senone.corpus.audio import Audio
from senone.formats.files import PathLike, write_folder
from senone.formats.intervals import ctm_name
from senone.formats.kaldi.streams import Writer
from senone.formats.kaldi.values import INTEGERS


def write_alignments(
    export: KaldiExport, alignments: Mapping[str, Ints], corpus: Corpus, folder: PathLike
) -> None:
    """The model's files, ali.1.gz and, if each utterance has its own files, a data folder."""
    aligned = sorted((os.fsencode(ctm_name(u.id)), u) for u in corpus if u.id in alignments)
    archive = []
    for key, utterance in aligned:
        INTEGERS.write(writer := Writer(True), alignments[utterance.id])
        archive += [key, b" ", *writer.parts]
    files = export.files() | {
        "ali.1.gz": gzip.compress(b"".join(archive), 3, mtime=0),
        "num_jobs": b"1\n",
    }
    if all(u.span is None and u.words is None for _, u in aligned):
        files |= _data_files(export, [utterance for _, utterance in aligned])
    write_folder(folder, files)


def _data_files(export: KaldiExport, utterances: list[Utterance]) -> dict[str, bytes]:
    lexicon, rate = export.model.words, export.model.front_end.mfcc.sample_rate
    tables: dict[str, list[str]] = {"wav.scp": [], "text": [], "utt2spk": []}
    speakers: dict[str, list[str]] = {}
    for utterance in utterances:
        key, speaker = ctm_name(utterance.id), ctm_name(f"{utterance.speaker}/")
        tokens = lexicon.tokenize(utterance.text())
        words = (kaldi_word(text if word is None else lexicon.words[word]) for text, word in tokens)
        tables["wav.scp"].append(f"{key} {_place(utterance, rate)}")
        tables["text"].append(" ".join([key, *words]))
        tables["utt2spk"].append(f"{key} {speaker}")
        speakers.setdefault(speaker, []).append(key)
    tables["spk2utt"] = [" ".join([speaker, *keys]) for speaker, keys in sorted(speakers.items())]
    return {f"data/{name}": os.fsencode("\n".join([*lines, ""])) for name, lines in tables.items()}


def _place(utterance: Utterance, rate: int) -> str:
    """Kaldi reads only 16-bit WAV, so anything else goes through a converter."""
    path = utterance.audio.absolute()
    with Audio(path) as audio:
        if audio.is_plain_wav(rate):
            return str(path)
    return f"ffmpeg -v error -nostdin -i {shlex.quote(str(path))} -ac 1 -ar {rate} -f wav - |"
