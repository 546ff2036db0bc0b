from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr

import senone
from senone.progress import Progress
from senone.search.scoring import boundary_errors
from senone.search.two_pass import listen_to_samples
from support import DEMO, error_rate, read_status, spoken

SPEEDS = {"low": 0.9, "usual": 1.0, "high": 1.1}


class Notes(Progress):
    def __init__(self):
        self.text = ""

    def note(self, text):
        self.text += text + "\n"


def disguise(part, folder, speeds, step=1):
    """The demo's one voice as several: played faster, she has a shorter vocal tract."""
    for number, utterance in enumerate(senone.Corpus.load(DEMO / part).utterances[::step]):
        name = list(speeds)[number % len(speeds)]
        path = folder / name / utterance.audio.stem
        path.parent.mkdir(parents=True, exist_ok=True)
        samples = soxr.resample(utterance.sound()[0], 16000 * speeds[name], 16000)
        soundfile.write(path.with_suffix(".wav"), samples, 16000)
        path.with_suffix(".lab").write_text(utterance.text())
    return folder


@pytest.fixture(scope="module")
def voices(tmp_path_factory):
    return senone.Corpus.load(disguise("train", tmp_path_factory.mktemp("voices"), SPEEDS))


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    return disguise("test", tmp_path_factory.mktemp("stranger"), {"child": 1.19})


@pytest.fixture(scope="module")
def adaptive(voices, lexicon):
    return senone.train(voices, lexicon, eigenvoices=20)


def test_the_default_model_adapts_by_itself(adaptive, language_model, stranger):
    assert (adaptive.stage, adaptive.info()["eigenvoices"]) == ("sat", 2)
    rates = {
        m: error_rate(adaptive, language_model, stranger, m) for m in (None, "eigenvoice", "none")
    }
    assert rates[None] < 0.7 * rates["none"]
    assert rates["eigenvoice"] < rates["none"]


def test_a_model_of_one_voice_gains_by_adapting_again(lexicon, language_model, tmp_path):
    model = senone.train(senone.Corpus.load(DEMO / "train"), lexicon)
    giant = disguise("test", tmp_path, {"giant": 0.8})
    once = replace(model, fmllr=replace(model.fmllr, rounds=1))
    assert error_rate(model, language_model, giant) < 0.8 * error_rate(once, language_model, giant)


def test_an_adaptive_model_is_saved_whole_and_the_same_for_any_jobs(
    adaptive, voices, lexicon, tmp_path
):
    adaptive.save(tmp_path / "a")
    senone.train(voices, lexicon, eigenvoices=20, jobs=1).save(tmp_path / "b")
    senone.load(tmp_path / "b").save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize(
    ("name", "kind"),
    [("agent-alreadyon", "full"), ("all-circuits-busy-now", "diagonal"), ("digits-2", "offset")],
)
def test_little_speech_gets_a_simpler_transform_that_does_no_harm(adaptive, name, kind):
    aligner, (samples, rate, text) = senone.Aligner(adaptive), spoken(name)
    voice = listen_to_samples(aligner, samples, rate, adaptive.lexicon.tokenize(text))[0][1]
    plain = senone.Aligner(adaptive, adapt="none").align(samples, rate, text)
    assert voice.speaker.adaptation == kind
    # Words, not phones: the two may choose pronunciations of different lengths.
    assert np.mean(boundary_errors(plain.words, aligner.align(samples, rate, text).words)) < 0.015


def test_vtln_recovers_the_speed(voices, lexicon):
    aligner = senone.Aligner(senone.train(voices, lexicon, until="lda", hlda=True, vtln=True))
    samples, rate, text = spoken()
    warps = [
        listen_to_samples(aligner, samples, round(rate * speed), lexicon.tokenize(text))[0][1].warp
        for speed in SPEEDS.values()
    ]
    np.testing.assert_allclose(np.multiply(warps, list(SPEEDS.values())), warps[1], atol=0.03)


@pytest.mark.parametrize("options", [[], ["--method", "mllr"], ["--lm", DEMO / "lm.arpa"]])
def test_adapt_helps_on_other_speech_of_the_speaker(
    cli, model, model_file, language_model, stranger, tmp_path, options
):
    corpus = disguise("train", tmp_path / "corpus", {"child": 1.19}, step=5)
    for transcript in corpus.glob("*/*.lab") if "--lm" in options else ():
        transcript.unlink()
    assert cli("adapt", model_file, corpus, "-o", tmp_path / "new", *options)[0] < 2
    assert len(read_status(tmp_path / "new.status.tsv")) == len(senone.Corpus.load(corpus))
    before, after = (
        error_rate(m, language_model, stranger) for m in (model, senone.load(tmp_path / "new"))
    )
    assert after < 0.8 * before


def test_odd_corpora_back_off_and_say_so(lexicon, tmp_path):
    utterances = senone.Corpus.load(DEMO / "train").utterances[::6]
    one, lonely, few = (Notes() for _ in range(3))
    senone.train(senone.Corpus(utterances), lexicon, eigenvoices=5, progress=one)
    senone.train(senone.Corpus(utterances[:5]), lexicon, progress=few)
    alone = senone.Corpus(tuple(replace(u, speaker=u.id) for u in utterances))
    senone.train(alone, lexicon, vtln=True, eigenvoices=5, progress=lonely).save(tmp_path / "model")
    assert "one speaker" in one.text
    assert "only 0 eigenvoices" in one.text
    assert "LDA is skipped" in few.text
    assert "backs off" in lonely.text


def test_a_steady_tone_and_silence_do_no_damage(lexicon, adaptive, language_model, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        soundfile.write(tmp_path / name / "x.wav", np.sin(np.arange(600000) * np.pi / 8) / 2, 16000)
        (tmp_path / name / "x.lab").write_text("one two three")
    senone.train(senone.Corpus.load(tmp_path), lexicon, eigenvoices=1).save(tmp_path / "model")
    for method in ("fmllr", "eigenvoice"):
        assert (
            senone.Decoder(adaptive, language_model, adapt=method).decode(np.zeros(32000), 16000)
            == []
        )


def test_eigenvoices_must_have_been_trained(model):
    with pytest.raises(senone.InputError, match="--eigenvoices"):
        senone.Aligner(model, adapt="eigenvoice")
