import pytest
import soundfile
import soxr

import senone
from senone.recipes import training_set
from support import DEMO, error_rate, small_corpus, spoken


def test_the_model_is_the_same_bytes_for_any_jobs(lexicon, tmp_path, monkeypatch):
    monkeypatch.setattr(training_set, "SHARD_FRAMES", 15000)
    corpus = senone.Corpus(senone.Corpus.load(DEMO / "train").utterances[::2])
    for jobs in (1, 2, 5):
        senone.train(corpus, lexicon, jobs=jobs).save(tmp_path / str(jobs))
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"until": "mono"},
        {"until": "tri", "context_width": 2},
        {"until": "tri", "context_width": 5, "states": 250, "gaussians": 900},
    ],
)
def test_other_contexts_and_sizes_recognise(lexicon, language_model, options):
    model = senone.train(senone.Corpus.load(DEMO / "train"), lexicon, **options)
    facts = model.info()
    assert facts["context_width"] == options.get("context_width", 1)
    assert facts["states"] <= options.get("states", 999)
    assert facts["gaussians"] <= options.get("gaussians", 9999)
    assert error_rate(model, language_model, DEMO / "test") < 12


def test_every_context_has_a_state(model, rng):
    contexts = rng.integers(
        [0, 1, 0, 0, 0], [len(model.phones.symbols) + 1] * 3 + [3, 4], (9999, 5)
    )
    assert model.state_map(contexts).min() >= 0


def test_pronunciation_and_pause_probabilities_are_learned(model):
    numbers = {(e.word, " ".join(e.phones)): e.numbers for e in model.lexicon.entries()}
    assert numbers["the", "DH AH"][0] == 1 > numbers["the", "DH IY"][0]
    assert numbers["the", "DH AH"][1] < 0.1 < 0.5 < numbers["key", "K IY"][1]


@pytest.mark.parametrize("count", [1, 3])
def test_a_few_utterances_train(lexicon, tmp_path, count):
    small_corpus(tmp_path / "corpus", count)
    model = senone.train(senone.Corpus.load(tmp_path / "corpus"), lexicon)
    model.save(tmp_path / "model")
    assert len(senone.Aligner(model).align(*spoken()).words) == len(spoken()[2].split())


def test_telephone_speech_gets_a_telephone_front_end(lexicon, tmp_path):
    samples, _, text = spoken()
    soundfile.write(tmp_path / "a.wav", soxr.resample(samples, 16000, 8000), 8000)
    (tmp_path / "a.txt").write_text(text)
    assert senone.train(senone.Corpus.load(tmp_path), lexicon).info()["sample_rate"] == 8000


def test_unheard_speakers_are_recognised(shared):
    folder = shared / "corpora/an4"
    lexicon = senone.Lexicon.load(folder / "lexicon.txt")
    model = senone.train(
        senone.Corpus.load(folder / "train"),
        lexicon,
    )
    assert error_rate(model, senone.LanguageModel.load(folder / "lm.arpa"), folder / "test") < 10
