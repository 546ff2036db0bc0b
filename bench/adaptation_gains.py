"""What each kind of adaptation gains: eigenvoices by cross-validation, and all against seconds."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import senone
from comparison import Comparison, arguments, relative_gain, show_accuracy
from senone.adaptation import map_update, mllr_update
from senone.parallel import each, one_blas_thread
from senone.progress import SILENT
from senone.recipes.speech import Speech, read_speech
from senone.recipes.workers import Workers
from senone.search.guessing import Guesser
from senone.search.recording import Recording, by_speaker
from senone.search.scoring import word_errors
from senone.search.speakers import Speaker, speech_posteriors
from senone.search.two_pass import Voice, listen

FOLDS = 5
SECONDS = (2, 5, 10, 20, 40)


def errors_of(
    decoder: senone.Decoder, recordings: list[Recording], voice: Callable[[Recording], Voice]
) -> np.ndarray:
    """(recordings, 2): errors and words."""

    def count(recording: Recording) -> tuple[int, int]:
        heard = decoder.decode_recording(recording, voice(recording))
        counts = word_errors(
            " ".join(t.text for t in recording.tokens), " ".join(w.label for w in heard)
        )
        return counts.errors, counts.words

    return np.array(each(count, recordings, None))


def transcribed(corpus: senone.Corpus, model: senone.Model) -> Speech:
    return read_speech(corpus, model.front_end, Guesser(model.words, None), Workers(), SILENT)


def per_utterance(
    model: senone.Model, run: Comparison, corpus: senone.Corpus
) -> dict[str, np.ndarray]:
    """For each method, rows of errors, words, the utterance's seconds and its share of the time."""
    speech, results = transcribed(corpus, model), {}
    for method in ("none", "eigenvoice", "fmllr"):
        decoder = senone.Decoder(model, senone.LanguageModel.load(run.lm), adapt=method)
        started = time.process_time()
        errors = errors_of(
            decoder, speech.recordings, lambda r, d=decoder: listen(d, [r], speech.means[r.speaker])
        )
        share = np.full(len(errors), (time.process_time() - started) / len(errors))
        results[method] = np.column_stack([errors, [r.duration for r in speech.recordings], share])
    return results


def show_per_utterance(name: str, results: dict[str, np.ndarray]) -> None:
    none, voices, fmllr = results.values()
    short = none[:, 2] < 5
    show_accuracy(f"{name}, eigenvoices against no adaptation", none, voices)
    show_accuracy(f"{name}, eigenvoices against fMLLR under 5 s", fmllr[short], voices[short])
    print(
        f"  {voices[:, 3].sum() / none[:, 3].sum():.2f} times the CPU time of one pass", flush=True
    )


def cross_validate(run: Comparison) -> None:
    parts = [u for part in ("train", "test") for u in senone.Corpus.load(run.wav(part))]
    speakers, folds = sorted({utterance.speaker for utterance in parts}), []
    for fold in range(FOLDS):
        held = set(speakers[fold::FOLDS])
        train, test = (
            senone.Corpus(tuple(u for u in parts if (u.speaker in held) == side))
            for side in (False, True)
        )
        model = senone.train(train, senone.Lexicon.load(run.lexicon), until="lda", eigenvoices=20)
        folds.append(per_utterance(model, run, test))
    show_per_utterance(
        "AN4 in five folds", {m: np.vstack([fold[m] for fold in folds]) for m in folds[0]}
    )


def adapted_voice(
    model: senone.Model,
    warping: senone.Model,
    method: str,
    heard: list[Recording],
    mean: np.ndarray,
) -> Voice:
    """Every method learns from the same transcribed speech."""
    if method in ("eigenvoice", "fmllr"):
        return listen(senone.Aligner(model, adapt=method), heard, mean)
    if method == "vtln":
        return listen(senone.Aligner(warping), heard, mean)
    aligner = senone.Aligner(model)
    voice = listen(aligner, heard, mean)
    frames = [voice.frames(recording) for recording in heard]
    states = [
        aligner.first_pass(f, r.tokens, voice.speaker).speech_states()
        for f, r in zip(frames, heard, strict=True)
    ]
    posteriors = speech_posteriors(np.concatenate(states), model.emissions.states)
    stats = model.emissions.accumulate(np.concatenate(frames), posteriors, 1)
    return replace(
        voice,
        speaker=Speaker({"map": map_update, "mllr": mllr_update}[method](model.emissions, stats)),
    )


def first_seconds(
    aligner: senone.Aligner, recordings: list[Recording], mean: np.ndarray, seconds: float
) -> list[Recording]:
    """Recordings, the last one cut at the end of a word, that last about this long."""
    kept, voice = [], listen(aligner, [], mean)
    for recording in recordings:
        words = [w for w in aligner.align_recording(recording, voice).words if w.end <= seconds]
        if words:
            frames, mfcc = round(100 * words[-1].end), aligner.model.front_end.mfcc
            kept.append(recording.part(0, frames, recording.tokens[: len(words)], mfcc))
        seconds -= recording.duration
    return kept


def gains_by_seconds(
    run: Comparison, model: senone.Model, warping: senone.Model, plot: Path
) -> None:
    """Adapt on the test set's speech, and recognise other speech of the same speakers."""
    pool, speech = (
        transcribed(senone.Corpus.load(run.wav(part)), model) for part in ("test", "dev")
    )
    language_model, settings = senone.LanguageModel.load(run.lm), senone.Decoding(beam=10)
    decoders = {m: senone.Decoder(m, language_model, settings=settings) for m in (model, warping)}
    plain = decoders[model]
    baseline = errors_of(
        plain, speech.recordings, lambda r: listen(plain, [], speech.means[r.speaker])
    )
    gains: dict[str, list[tuple[float, float, float]]] = {}
    for seconds in SECONDS:
        heard = {
            s: first_seconds(plain.aligner, own, speech.means[s], seconds)
            for s, own in by_speaker(pool.recordings).items()
        }
        for method in ("eigenvoice", "fmllr", "mllr", "map", "vtln"):
            voices = {
                s: adapted_voice(model, warping, method, own, speech.means[s])
                for s, own in heard.items()
            }
            if method == "vtln":
                for s, own in by_speaker(speech.recordings).items():
                    cepstra = (
                        r.warped_cepstra(warping.front_end.mfcc, voices[s].warp) for r in own
                    )
                    voices[s] = replace(voices[s], mean=warping.front_end.mean(cepstra))
            decoder = decoders[warping if method == "vtln" else model]
            errors = errors_of(decoder, speech.recordings, lambda r, v=voices: v[r.speaker])
            show_accuracy(f"{method} from {seconds} s", baseline, errors)
            gains.setdefault(method, []).append(relative_gain(baseline, errors))
    draw(gains, plot)


def draw(gains: dict[str, list[tuple[float, float, float]]], plot: Path) -> None:
    _, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    names = {"eigenvoice": "Eigenvoices", "fmllr": "fMLLR"}
    for place, (method, rows) in enumerate(gains.items()):
        gain, low, high = np.array(rows).T
        seconds = np.array(SECONDS) * 1.04 ** (place - 2)
        label = names.get(method, method.upper())
        axes.errorbar(seconds, gain, [gain - low, high - gain], marker="o", capsize=2, label=label)
    axes.axhline(0, color="grey", linewidth=0.5)
    axes.set(xscale="log", xlabel="Seconds of transcribed speech", ylabel="Relative gain in WER, %")
    axes.set_xticks(SECONDS, map(str, SECONDS))
    axes.minorticks_off()
    axes.legend()
    plt.savefig(plot, dpi=110)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--plot", type=Path, default="adaptation.png")
    args = parser.parse_args()
    with one_blas_thread():
        cross_validate(Comparison(args, "an4"))
        run = Comparison(args, "librispeech")
        corpus, lexicon = senone.Corpus.load(run.wav("train")), senone.Lexicon.load(run.lexicon)
        model = senone.train(corpus, lexicon, until="lda", eigenvoices=20)
        show_per_utterance(
            "LibriSpeech", per_utterance(model, run, senone.Corpus.load(run.wav("test")))
        )
        gains_by_seconds(
            run, model, senone.train(corpus, lexicon, until="lda", vtln=True), args.plot
        )
