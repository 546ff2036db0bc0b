"""Train on AN4 with Sphinx's front end, and decode with that model here and in PocketSphinx."""

from __future__ import annotations

import argparse
from pathlib import Path

import pocketsphinx
import soundfile

import senone
from senone.compat.sphinx import export
from senone.search.scoring import WordErrors, word_errors
from workspace import wav_copy

# The most that PocketSphinx's word error rate may differ from ours, in points.
TARGET = 3.0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, required=True, help="the folder that holds an4")
    parser.add_argument("--work", type=Path, required=True, help="a folder for what is made")
    arguments = parser.parse_args()
    an4, work = arguments.corpora / "an4", arguments.work
    train, test = (wav_copy(an4 / part, work / "wav/an4" / part) for part in ("train", "test"))

    lexicon = senone.Lexicon.load(an4 / "lexicon.txt")
    model = senone.train(senone.Corpus.load(train), lexicon, front_end="sphinx", until="tri")
    folder = work / "sphinx/an4"
    export(model, folder)
    print(f"{model.emissions.states} states, {model.emissions.summary()['gaussians']} Gaussians")

    ours = senone.Decoder(model, senone.LanguageModel.load(an4 / "lm.arpa"))
    theirs = pocketsphinx.Decoder(
        hmm=str(folder), dict=str(folder / "dictionary"), lm=str(an4 / "lm.arpa")
    )
    by_speaker, by_utterance, peer = WordErrors(), WordErrors(), WordErrors()
    for name, words in senone.decode_corpus(ours, senone.Corpus.load(test)):
        if not isinstance(words, list):
            raise SystemExit(f"{name}: {words.reason}")
        said = (test / f"{name}.lab").read_text()
        samples, rate = soundfile.read(test / f"{name}.wav", dtype="int16")
        by_speaker += word_errors(said, " ".join(word.label for word in words))
        by_utterance += word_errors(said, " ".join(w.label for w in ours.decode(samples, rate)))
        theirs.start_utt()
        theirs.process_raw(samples.tobytes(), full_utt=True)
        theirs.end_utt()
        peer += word_errors(said, heard.hypstr if (heard := theirs.hyp()) else "")
    print(f"senone, each speaker's mean removed:         {by_speaker}")
    print(f"senone, each utterance's mean removed:       {by_utterance}")
    print(f"PocketSphinx, each utterance's mean removed: {peer}")
    gap = max(abs(peer.rate - errors.rate) for errors in (by_speaker, by_utterance))
    print(f"The larger difference is {gap:.2f} points; the target is {TARGET:g} at most")
    return int(gap > TARGET)


if __name__ == "__main__":
    raise SystemExit(main())
