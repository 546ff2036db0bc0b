from dataclasses import replace

import numpy as np
import pytest

import senone
from senone import Tying
from support import DEMO, error_rate

CORPUS = senone.Corpus.load(DEMO / "train")


def spherical(count, row):
    dim = len(row) // 2
    return (
        -count * dim * np.log(max((row[dim:].sum() - (row[:dim] ** 2).sum() / count) / count, 1.0))
    )


@pytest.mark.parametrize(
    "options",
    [
        {"tying": "senones"},
        {"tying": "triphones"},
        {"tying": "exhaustive"},
        {"tying": Tying("senones", "kullback-leibler", back_off="monophone")},
        {"tying": Tying("triphones", "gaussian", back_off="monophone", stop="cross-validation")},
        {"tying": Tying("senones", "overlap"), "context_width": 5},
        {"tying": Tying(distance="weighted-entropy", questions="random", randomize=4)},
        {"tying": Tying(distance=spherical, questions="phonetic", stop="cross-validation")},
        {"emissions": "semi-continuous"},
        {"emissions": "discrete"},
    ],
)
def test_every_method_trains_a_model_that_recognises(
    lexicon, language_model, rng, tmp_path, options
):
    senone.train(CORPUS, lexicon, until="tri", output=tmp_path / "model", **options)
    model, tying = senone.load(tmp_path / "model"), options.get("tying", "tree")
    facts, width = model.info(), model.window.width
    assert (facts["tying"], facts["emissions"]) == (
        getattr(tying, "method", tying),
        options.get("emissions", "gmm"),
    )
    assert facts["states"] > 3 * len(facts["phones"])
    anywhere = rng.integers(1, len(facts["phones"]) + 1, (999, width))
    assert model.state_map(np.hstack([anywhere, rng.integers(3, size=(999, 2))])).min() >= 0
    assert error_rate(model, language_model, DEMO / "test") < 15


def test_generalised_triphones_tie_all_three_states_together(lexicon, rng):
    model = senone.train(CORPUS, lexicon, until="tri", tying="triphones")
    phones = rng.integers(1, len(model.phones.symbols) + 1, (999, 3))
    states = np.stack([model.state_map(np.hstack([phones, [[k, 0]] * 999])) for k in range(3)], 1)
    assert len(np.unique(states, axis=0)) == len(np.unique(states[:, 0]))


def test_each_way_to_stop(lexicon):
    def trained(**options):
        return senone.train(
            CORPUS,
            lexicon,
            until="tri",
            states=options.pop("states", None),
            gaussians=900,
            tying=Tying(**options),
        )

    assert trained(stop="size", states=333).emissions.states == 333
    record = trained(stop="gain", min_gain=900).training
    assert 900 < record.tying.gains.min() * record.frames < 1000
    model = trained(stop="count", min_count=200)
    frames = np.bincount(
        model.state_map(model.training.tying.contexts), model.training.tying.counts
    )
    assert (frames >= 200).sum() > 2 * len(model.training.tying.gains) * 0.6
    model = trained(stop="cross-validation")
    assert model.emissions.states == model.training.tying.roots + round(
        1.25 * model.training.tying.held_out.argmax()
    )


def test_questions_come_from_a_file(cli, lexicon, tmp_path):
    (tmp_path / "q.hed").write_text(
        'QS "L_Nasal" { M-*,N-*,NG-* }\nQS "R_High" { *+IY,*+IH,*+sil }\n'
    )
    model = senone.train(CORPUS, lexicon, until="tri", tying=Tying(questions=tmp_path / "q.hed"))
    assert set(model.training.tying.questions) == {"L_Nasal", "R_High", ""}

    (tmp_path / "q.txt").write_text("NASAL M N NX\n")
    status, _, err = cli(
        "train",
        DEMO / "train",
        DEMO / "lexicon.txt",
        "-o",
        tmp_path / "m",
        "--questions",
        tmp_path / "q.txt",
    )
    assert (status, err.count("\n")) == (2, 1)
    assert "'NASAL' names the phone 'NX'" in err


@pytest.mark.parametrize(
    "options",
    [
        {"distance": "overlap"},
        {"method": "senones", "randomize": 2},
        {"min_count": -1},
        {"min_gain": np.nan},
    ],
)
def test_options_that_cannot_work_are_refused(options):
    with pytest.raises(senone.InputError):
        replace(Tying(), **options)
