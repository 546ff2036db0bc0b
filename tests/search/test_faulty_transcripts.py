from itertools import pairwise, product

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

import senone
from senone._kernels.chains import follow
from senone._kernels.evidence import refine
from senone.formats.lexicon import Entry
from senone.model.letter_learning import learn_rules
from senone.search.scoring import word_errors
from senone.search.turns import speakers_of
from support import DEMO, spoken


@pytest.fixture(scope="module")
def aligner(model):
    return senone.Aligner(model)


def check_tiling(alignment, text):
    assert [word.label for word in alignment.words] == text.split()
    for tier in (alignment.words, alignment.phones, alignment.flags):
        times = [0, *(time for interval in tier for time in interval[:2]), alignment.duration]
        assert times == sorted(times)
        assert all(interval.start < interval.end for interval in tier)
    assert all(0 <= interval.confidence <= 1 for interval in alignment.words + alignment.phones)


@pytest.mark.parametrize(
    ("said", "typed", "flag"),
    [
        ("that agent ", "", "missing"),
        ("already", "", "missing"),
        ("already", "conference", "wrong"),
        ("enter your", "enter extension your", "extra"),
    ],
)
def test_a_fault_is_flagged_and_the_rest_stays_right(aligner, said, typed, flag):
    samples, rate, text = spoken()
    clean, faulty = (
        aligner.align(samples, rate, text),
        aligner.align(samples, rate, text.replace(said, typed, 1)),
    )
    check_tiling(faulty, text.replace(said, typed, 1))
    assert ([f.label for f in faulty.flags], clean.flags) == ([flag], [])
    assert faulty.confidence < clean.confidence
    starts = np.array([word.start for word in clean.words])
    kept = [word.start for word in faulty.words if word.label in text.split()]
    assert np.mean([abs(starts - start).min() < 0.03 for start in kept]) > 0.9


@given(
    st.lists(
        st.sampled_from([*spoken()[2].split(), "[laugh]", "conference", "42"]),
        min_size=1,
        max_size=12,
    )
)
def test_any_words_get_intervals_in_order(aligner, words):
    check_tiling(aligner.align(*spoken()[:2], " ".join(words)), " ".join(words))


def test_silence_is_one_monotonic_control(model):
    def pauses(**timing):
        words = (
            senone.Aligner(model, timing=senone.Timing(**timing)).align(*spoken("vm-options")).words
        )
        return np.array([b.start - a.end for a, b in pairwise(words) if b.start > a.end])

    counts = [len(pauses(silence=odds, min_pause=0)) for odds in (0, 1e-6, 1, 1e6)]
    assert 0 == counts[0] < counts[2] < counts[3]
    assert counts == sorted(counts)
    assert pauses(silence=1e6, min_pause=0.2).min() >= 0.2


def test_refinement_finds_a_step_between_frames():
    spectra = np.zeros((30, 4), np.float32)
    spectra[12], spectra[13:] = 0.5, 1
    for start in (10, 15):
        assert refine(spectra, np.array([0, start, 30], np.int32), 100, 5)[1] == pytest.approx(
            12.5, abs=0.2
        )


def test_letter_rules_learn_a_regular_spelling(rng):
    def pronounced(word):
        soft = word.replace("ce", "Se").replace("ci", "Si").replace("sh", "ʃ").replace("x", "ks")
        return tuple(soft.replace("c", "k").replace("S", "s").removesuffix("e"))

    syllables = [c + v for c in ("c", "sh", "x", "t", "m", "s") for v in "aeio"]
    words = sorted({"".join(rng.choice(syllables, 3)) for _ in range(900)})
    rules = learn_rules(senone.Lexicon.from_entries(Entry(w, pronounced(w)) for w in words[::2]))
    assert (
        np.mean(
            [
                a == pronounced(w)
                for w, a in zip(words[1::2], rules.pronounce(words[1::2]), strict=True)
            ]
        )
        > 0.98
    )
    assert rules.pronounce(["Címa", "b2b", "你", "[noise]", ""]) == [tuple("sima"), (), (), (), ()]


def test_unknown_words_are_guessed_listed_and_corrected(cli, model, model_file, tmp_path):
    samples, rate, text = spoken()
    text = text.replace("number", "numbar")

    def phones(alignment):
        word = next(word for word in alignment.words if word.label == "numbar")
        return [phone.label for phone in alignment.phones if word.start <= phone.start < word.end]

    assert phones(senone.Aligner(model).align(samples, rate, text))[:4] == ["N", "AH", "M", "B"]
    assert phones(senone.Aligner(model, guess=None).align(samples, rate, text)) == ["spn"]
    assert (
        phones(senone.Aligner(model, guess=lambda _: "N AH M P ER").align(samples, rate, text))[3]
        == "P"
    )

    soundfile.write(tmp_path / "a.wav", samples, rate)
    (tmp_path / "a.lab").write_text(text)
    command, guesses = (
        ["align", model_file, tmp_path, "-o", tmp_path / "out"],
        tmp_path / "out/guessed-lexicon.txt",
    )
    cli(*command)
    assert guesses.read_text().startswith("numbar\tN AH M B")
    guesses.write_text("numbar\tN AH M P ER\n")
    assert cli(*command, "--pronunciations", guesses)[0] == 0
    assert "\tP\t" in (tmp_path / "out/phones.tsv").read_text()
    assert guesses.read_text() == "numbar\tN AH M P ER\n"


def joined(utterances, folder, edit=lambda words: words):
    """Writes them as one recording, and returns the time at which each starts."""
    sounds = [utterance.sound()[0] for utterance in utterances]
    folder.mkdir(exist_ok=True)
    soundfile.write(folder / "long.wav", np.concatenate(sounds), 16000)
    (folder / "long.txt").write_text(" ".join(edit(" ".join(u.text() for u in utterances).split())))
    return np.cumsum([0, *map(len, sounds)]) / 16000


def starts_apart(aligner, utterances, offsets):
    apart = dict(senone.align_corpus(aligner, senone.Corpus(utterances)))
    return np.array(
        [
            w.start + at
            for u, at in zip(utterances, offsets, strict=False)
            for w in apart[u.id].words
        ]
    )


def test_a_long_recording_survives_a_missing_and_an_extra_paragraph(aligner, tmp_path):
    utterances = senone.Corpus.load(DEMO / "train").utterances[:120]
    offsets = joined(
        utterances, tmp_path, lambda w: w[:100] + w[160:400] + ["zero", "weasels"] * 100 + w[400:]
    )
    ((_, alignment),) = senone.align_corpus(aligner, senone.Corpus.load(tmp_path))
    check_tiling(alignment, (tmp_path / "long.txt").read_text())
    found = np.delete([word.start for word in alignment.words], np.s_[340:540])
    expected = np.delete(starts_apart(aligner, utterances, offsets), np.s_[100:160])
    assert (abs(found - expected) < 0.05).mean() > 0.95
    assert {"missing", "extra"} <= {flag.label for flag in alignment.flags}
    in_memory = aligner.align(
        *soundfile.read(tmp_path / "long.wav"), (tmp_path / "long.txt").read_text()
    )
    assert (
        np.median(
            [abs(a.start - b.start) for a, b in zip(in_memory.words, alignment.words, strict=True)]
        )
        < 0.002
    )


def test_a_long_recording_is_decoded(model, language_model, tmp_path):
    joined(senone.Corpus.load(DEMO / "test").utterances, tmp_path)
    ((_, words),) = senone.decode_corpus(
        senone.Decoder(model, language_model), senone.Corpus.load(tmp_path)
    )
    heard = " ".join(word.label for word in words)
    assert word_errors((tmp_path / "long.txt").read_text(), heard).rate < 20
    assert [word.start for word in words] == sorted(word.start for word in words)


@pytest.mark.parametrize("spelt", [False, True])
def test_one_long_recording_is_enough_to_train_on(cli, aligner, tmp_path, spelt):
    utterances = senone.Corpus.load(DEMO / "train").utterances
    offsets = joined(utterances, tmp_path / "corpus")
    assert (
        cli(
            "train",
            tmp_path / "corpus",
            "graphemes" if spelt else DEMO / "lexicon.txt",
            "-o",
            tmp_path / "model",
        )[0]
        == 0
    )
    ((_, alignment),) = senone.align_corpus(
        senone.Aligner(senone.load(tmp_path / "model")), senone.Corpus.load(tmp_path / "corpus")
    )
    errors = abs(
        [word.start for word in alignment.words] - starts_apart(aligner, utterances, offsets)
    )
    assert (errors < 0.1).mean() > 0.85


def test_speakers_are_told_apart(model):
    sounds = [u.sound()[0] for u in senone.Corpus.load(DEMO / "train")]
    sounds = [sound for sound in sounds if len(sound) > 48000][:60]
    voices = [
        soxr.resample(sound, 16000, 16000 + 6000 * (n // 5 % 2)) for n, sound in enumerate(sounds)
    ]
    found = speakers_of([model.front_end.mfcc(voice, 16000) for voice in voices])
    assert found.tolist() == [n // 5 % 2 for n in range(60)]


def test_a_long_recording_of_other_words_is_not_trained_on(cli, tmp_path):
    joined(
        senone.Corpus.load(DEMO / "train").utterances[:150], tmp_path / "corpus", lambda w: w[::-1]
    )
    status, _, err = cli("train", tmp_path / "corpus", DEMO / "lexicon.txt", "-o", tmp_path / "m")
    assert (status, "could be matched to its transcript" in err) == (2, True)


def test_following_a_chain_matches_the_sum_over_its_paths(rng):
    likelihoods, chain = (
        rng.uniform(0.01, 1, (7, 3)).astype("f"),
        np.array([0, 2, 1, 2, 0], np.int32),
    )
    expected = np.zeros((7, 3))
    for moves in product([0, 1], repeat=6):
        if (places := np.cumsum([0, *moves]))[-1] < len(chain):
            cells = np.arange(7), chain[places]
            expected[cells] += likelihoods[cells].prod() * np.where(moves, 0.3, 0.7).prod()
    np.testing.assert_allclose(
        follow(likelihoods, chain, 0.3)[0], expected / expected[0].sum(), 1e-4
    )
