from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soxr

import senone
from senone.formats.lexicon import Entry
from senone.search.scoring import boundary_errors, word_errors
from support import DEMO, spoken


def test_words_joined_with_known_gaps_are_found_there(model):
    parts = [spoken(f"digits-{digit}") for digit in (3, 7, 1, 9)]
    starts = np.cumsum([0] + [len(samples) for samples, _, _ in parts]) / 16000
    samples, text = np.concatenate([p[0] for p in parts]), " ".join(p[2] for p in parts)
    alignment = senone.Aligner(model).align(samples, 16000, text)
    assert [word.label for word in alignment.words] == text.split()
    assert [phone.label for phone in alignment.phones[:3]] == ["TH", "R", "IY"]
    for word, start, end in zip(alignment.words, starts, starts[1:], strict=False):
        assert start - 0.03 <= word.start < word.end - 0.25 < end - 0.22


def test_padding_and_resampling_do_not_move_boundaries(model):
    aligner, (samples, _, text) = senone.Aligner(model), spoken()
    usual = aligner.align(samples, 16000, text).phones
    padded = aligner.align(soxr.resample(np.pad(samples, 48000), 16000, 22050), 22050, text).phones
    moved = [phone._replace(start=phone.start - 3, end=phone.end - 3) for phone in padded]
    assert np.mean(boundary_errors(usual, moved)) < 0.003


def test_an_unknown_word_keeps_its_spelling_and_place(model):
    aligner, (samples, rate, text) = senone.Aligner(model, guess=None), spoken()
    usual = aligner.align(samples, rate, text).words
    odd = aligner.align(samples, rate, text.replace("already", "Allreddy,"))
    assert odd.words[3].label == "Allreddy"
    assert [p[:2] for p in odd.phones if p.label == "spn"] == [odd.words[3][:2]]
    assert odd.words[3][:2] == pytest.approx(usual[3][:2], abs=0.1)


def test_one_aligner_serves_many_threads(model):
    aligner, utterance = senone.Aligner(model), spoken()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: aligner.align(*utterance), range(16)))
    assert results == [aligner.align(*utterance)] * 16


def test_a_phone_that_the_model_lacks_is_named(model):
    with pytest.raises(senone.InputError, match="'boy': its phone 'QQ' is not ARPAbet"):
        senone.Aligner(
            model, senone.Lexicon.from_entries([Entry("boy", ("B", "OY0", "L", "D", "QQ"))])
        )


def test_recognised_words_have_times_and_telling_confidences(model, language_model, rng):
    decoder, right, wrong = senone.Decoder(model, language_model), [], []
    for audio in sorted(DEMO.glob("test/*/*.opus")):
        samples, rate, text = spoken(audio.stem)
        for word in decoder.decode(samples + 0.003 * rng.normal(size=len(samples)), rate):
            assert 0 <= word.start < word.end <= len(samples) / rate
            (right if word.label in text.split() else wrong).append(word.confidence)
    assert 0 < min(right + wrong) <= max(right + wrong) <= 1
    assert np.mean(right) > np.mean(wrong) + 0.1
    assert decoder.decode(np.zeros(200), 16000) == []


def test_word_errors_ignore_case_and_punctuation():
    counts = word_errors("The cat, it’s here.", "the bat it's here now")
    assert (counts.words, counts.substitutions, counts.deletions, counts.insertions) == (4, 1, 0, 1)
    assert word_errors("a b", "").rate == 100
