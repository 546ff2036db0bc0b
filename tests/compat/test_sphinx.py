import itertools
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import soxr

import senone
from senone.compat.sphinx import export
from senone.features import FrontEnd
from senone.formats.lexicon import Entry
from senone.hmm import Hmms, Topology, Window
from senone.search.scoring import WordErrors, word_errors
from support import DEMO, unavailable


def trained(lexicon, until):
    return senone.train(
        senone.Corpus.load(DEMO / "train"), lexicon, front_end="sphinx", until=until
    )


@pytest.fixture(scope="module")
def model(lexicon):
    return trained(lexicon, "tri")


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    export(model, folder := tmp_path_factory.mktemp("sphinx"))
    return folder


def load(folder, **options):
    try:
        import pocketsphinx
    except ImportError:
        unavailable("pocketsphinx is not installed")
    options = {"lm": str(DEMO / "lm.arpa")} | options
    return pocketsphinx.Decoder(hmm=str(folder), dict=str(folder / "dictionary"), **options)


def utterances(model, count):
    rate = model.front_end.mfcc.sample_rate
    for path in sorted(DEMO.glob("test/*/*.opus"))[:count]:
        samples = soxr.resample(*soundfile.read(path), rate).clip(-1, 1)
        yield (samples * 32767).astype(np.int16), rate, path.with_suffix(".lab").read_text()


def recognise(decoder, samples):
    decoder.start_utt()
    decoder.process_raw(samples.tobytes(), full_utt=True)
    decoder.end_utt()
    return decoder.hyp().hypstr if decoder.hyp() else ""


def with_words(model, *entries):
    return model.with_lexicon(senone.Lexicon.from_entries(Entry(*entry) for entry in entries))


@pytest.mark.parametrize("until", ["mono", "tri"])
def test_pocketsphinx_recognises_about_as_well(until, model, lexicon, language_model, tmp_path):
    model = model if until == "tri" else trained(lexicon, until)
    export(model, tmp_path)
    # A model of one voice is sharp, so PocketSphinx needs beams as wide as ours.
    beams = dict.fromkeys(["beam", "pbeam"], 1e-80) | dict.fromkeys(
        ["wbeam", "lpbeam", "lponlybeam"], 1e-60
    )
    ours, theirs = senone.Decoder(model, language_model), load(tmp_path, **beams)
    here = there = WordErrors()
    for samples, rate, text in utterances(model, 12):
        here += word_errors(text, " ".join(word.label for word in ours.decode(samples, rate)))
        there += word_errors(text, recognise(theirs, samples))
    assert there.rate < here.rate + 10


def test_pocketsphinx_scores_the_states_as_we_do(model, folder, tmp_path):
    """This covers the mean, the differences, the files' layout and the padding."""
    sizes = np.diff(model.emissions.offsets)
    assert sizes.min() < sizes.max()
    passes = {"fwdflat": False, "bestpath": False, "pl_window": 0}
    decoder = load(
        folder, senlogdir=str(tmp_path), compallsen=True, topn=int(sizes.max()), **passes
    )
    samples, rate, _ = next(utterances(model, 1))
    recognise(decoder, samples)
    data = next(tmp_path.glob("*.sen")).read_bytes().split(b"endhdr\n", 1)[1][4:]
    costs = np.frombuffer(data, np.int16)
    costs = costs.reshape(-1, costs[0] + 1)[:, 1:] * (1024 * np.log(1.0001))
    first = 3 * len(model.phones.symbols)
    ours = model.emissions.log_likelihoods(model.front_end(samples, rate))[:-4]
    theirs = -costs[: len(ours), first : first + model.emissions.states]
    ours, theirs = (scores - scores.max(1, keepdims=True) for scores in (ours, theirs))
    assert np.quantile(abs(ours - theirs)[ours > -20], 0.99) < 0.6


def test_every_triphone_has_its_states(model, folder):
    rows = [line.split() for line in (folder / "mdef").read_text().splitlines()[7:]]
    listed = {tuple(row[:4]): [int(state) for state in row[6:9]] for row in rows}
    names = ["SIL", "+SPN+", *model.phones.symbols[2:]]
    speech = range(2, len(names))
    beside = [0, *speech[::3]]
    cases = [
        (p, left, right, position)
        for p, left, right, position in itertools.product(speech, beside, beside, range(4))
        if (names[p], "SIL", "SIL", "i") in listed and (right, position) != (0, 3)
    ]
    found = []
    for *phones, position in cases:
        triphone = [names[p] for p in phones]
        found += listed.get((*triphone, "beis"[position])) or listed[(*triphone, "i")]
    contexts = [(a + 1, p + 1, b + 1, k, at) for p, a, b, at in cases for k in range(3)]
    assert len(cases) > 1000
    assert found == (model.state_map(contexts) + 3 * len(names)).tolist()


def test_odd_words_and_phones_stay_text(model, tmp_path):
    symbols = ("sil", "spn", "#", "a", "A", "ʃ", *model.phones.symbols[6:])
    odd = replace(model, phones=replace(model.phones, symbols=symbols))
    words = {"##": ("#", "a"), ";;x": ("A",), "(laugh)": ("spn",), "šest": ("ʃ", "a")}
    export(with_words(odd, *words.items(), ("šest", ("ʃ",)), ("<sil>", ("sil",))), tmp_path)
    decoder = load(tmp_path, lm=None)
    found = [decoder.lookup_word(word) for word in [*words, "šest(2)"]]
    assert found == ["# a", "A", "+SPN+", "ʃ a", "ʃ"]


def test_homophones_tie_the_same_way(model, tmp_path):
    samples, rate, _ = next(utterances(model, 1))
    spoken = [e.phones for e in model.words.entries() if e.word.lower() in ("please", "your")]
    twins = with_words(model, *((f"{c}{i}", p) for i, p in enumerate(spoken) for c in "ab"))
    unigrams = "".join(f"-1 {word}\n" for word in ("<s>", "</s>", *twins.words.words))
    arpa = tmp_path / "lm.arpa"
    count = len(twins.words.words) + 2
    arpa.write_text(f"\\data\\\nngram 1={count}\n\n\\1-grams:\n{unigrams}\n\\end\\\n")
    export(twins, tmp_path)
    ours = senone.Decoder(twins, senone.LanguageModel.load(arpa)).decode(samples, rate)
    theirs = recognise(load(tmp_path, lm=str(arpa)), samples).split()
    assert {word.label[0] for word in ours} == {word[0] for word in theirs} == {"a"}


def test_what_sphinx_cannot_express_is_refused(model, tmp_path):
    phone, count = model.phones.symbols[2:3], len(model.phones.symbols)
    other = SimpleNamespace(kind="subspace", dim=39, states=model.emissions.states)
    uneven = Hmms.of([None, Topology.left_to_right(5), *[Topology.left_to_right()] * (count - 1)])
    for problem, refused in {
        "--front-end sphinx": replace(model, front_end=FrontEnd()),
        "subspace.*--until tri": replace(model, emissions=other),
        "adapt.*--until tri": replace(model, first_pass=model.emissions),
        "5 wide.*--context-width 3": replace(model, window=Window(5, 2)),
        "one length": replace(model, hmms=uneven),
        "no lexicon": replace(model, lexicon=None),
        "'new york'": with_words(model, ("new york", phone)),
        "brackets": with_words(model, ("read(past)", phone)),
        "<s> for silence": with_words(model, ("<s>", phone)),
    }.items():
        with pytest.raises(senone.InputError, match=problem):
            export(refused, tmp_path)
        assert not list(tmp_path.iterdir())


def test_a_failed_export_replaces_nothing(model, tmp_path):
    (tmp_path / "mdef").write_text("old")
    (tmp_path / "noisedict").mkdir()
    with pytest.raises(OSError, match="noisedict"):
        export(model, tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mdef", "noisedict"]
    assert (tmp_path / "mdef").read_text() == "old"
    (tmp_path / "sendump").touch()
    with pytest.raises(senone.InputError, match="new folder"):
        export(model, tmp_path)
