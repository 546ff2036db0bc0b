import shlex
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np
import pytest

import senone
from senone.compat import htk
from senone.formats.htk import read_models, read_tied_list, read_trees
from senone.formats.lexicon import Entry
from senone.hmm import StateMap, Window
from support import random_gmms, spoken


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    htk.export(model, folder := tmp_path_factory.mktemp("htk"))
    return folder


def assert_same_states(model, back):
    """For every phone and position, between any two phones or none."""
    theirs = np.array([0, *(back.phones.index(name) + 1 for name in htk.htk_names(model))])
    numbers, positions = np.pad(model.phones.units(), ((1, 0), (0, 0))).T
    grid = np.meshgrid(np.arange(len(theirs)), 0, np.arange(len(theirs)), range(3))
    left, _, right, k = (axis.ravel() for axis in grid)
    window = model.window
    for unit in range(1, len(theirs)):
        triphones = np.stack([left, np.full(len(k), unit), right], 1)
        phones = numbers[triphones][:, 1 - window.centre :][:, : window.width]
        ours = model.state_map(np.column_stack([phones, k, positions[triphones[:, 1]]]))
        assert (back.state_map(np.column_stack([theirs[triphones], k])) == ours).all()


def test_round_trip_keeps_states_scores_and_transitions(model, folder):
    back = htk.load(folder)
    assert_same_states(model, back)
    frames = model.front_end(*spoken()[:2])
    scores = [m.emissions.log_likelihoods(frames) for m in (model, back)]
    np.testing.assert_allclose(*scores, rtol=1e-5, atol=1e-3)
    number_of = dict(zip(htk.htk_names(model), model.phones.numbers.ravel(), strict=True))
    keys = back.hmms.keys.copy()
    keys[:, 1] = [number_of[back.phones[phone - 1]] for phone in keys[:, 1]]
    np.testing.assert_allclose(back.hmms.probabilities, model.hmms.rows(keys), atol=1e-7)


@pytest.mark.parametrize("window", [Window(1, 0), Window(2, 1), Window(2, 0)])
def test_round_trip_of_tables_and_narrow_windows(model, window, rng, tmp_path):
    """Here each position has its own number, as in Kaldi's models."""
    symbols = ("sil", "spn", "a-b", "ʃ*", '"2')
    phones = replace(model.phones, symbols=symbols, numbers=np.arange(1, 21).reshape(5, 4))
    grid = np.meshgrid(*[range(21)] * window.width, range(3))
    contexts = np.stack(grid, -1).reshape(-1, window.width + 1)
    states = rng.permutation(len(contexts)) % 7
    table = StateMap.from_table(contexts, states, list(range(window.width + 1)))
    words = [Entry('"new york', symbols[2:]), Entry("'tis", ('"2',), (0.5,))]
    small = replace(
        model,
        phones=phones,
        window=window,
        state_map=table,
        emissions=random_gmms(rng, [1, 2, 3, 1, 2, 3, 1], 39),
        lexicon=senone.Lexicon.from_entries(words),
    )
    htk.export(small, tmp_path)
    assert_same_states(small, htk.load(tmp_path))
    assert (tmp_path / "dictionary").read_text().splitlines()[::2] == [
        r'"\"new york" 1 a%2Db_B "\312\203%2A_I" "\"2_E"',
        r""""'tis" 0.5 "\"2_S" """.strip(),
        "SENT-END [] 1 sil",
    ]


def test_the_list_has_what_the_dictionary_needs(folder, rng):
    listed = read_tied_list(folder / "tiedlist")
    lines = (folder / "dictionary").read_text().replace(" []", "").splitlines()
    words = [shlex.split(line)[2:] if '"' in line else line.split()[2:] for line in lines]
    phones = [phone for word in rng.integers(len(words), size=3000) for phone in words[word]]
    triphones = {f"{a}-{b}+{c}" for a, b, c in zip(phones, phones[1:], phones[2:], strict=False)}
    assert {*triphones, f"{phones[0]}+{phones[1]}", f"{phones[-2]}-{phones[-1]}"} <= set(listed)


def test_wide_contexts_are_refused(model, tmp_path):
    with pytest.raises(senone.InputError, match=r"HTK.*--context-width 3"):
        htk.export(replace(model, window=Window(5, 2)), tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_real_set_with_its_list_and_trees(shared, rng):
    folder = shared / "formats/htk"
    back, models = htk.load(folder), read_models(folder / "macros", folder / "hmmdefs")
    assert (back.kind, back.optional, back.emissions.dim) == ("MFCC_D_N_Z_0", ("sp",), 25)
    tied, forest = read_tied_list(folder / "tiedlist"), read_trees(folder / "trees")
    named = models.macros["s"]
    numbers = {state: number for number, state in enumerate(named.values())}
    for name in [*list(tied)[::20], "sp", "sil"]:
        assert back.states(name).tolist() == [numbers[s] for s in models.hmms[tied[name]].states]
    assert back.states("t-sp+aa").tolist() == back.states("sp").tolist()

    unseen = 0
    for tree in (tree for tree in forest.trees if tree.nodes):
        for left, right in rng.choice(back.phones, (100, 2)):
            if (name := f"{left}-{tree.phone}+{right}") not in tied:
                at, unseen = tree.root, unseen + 1
                while isinstance(at, int):
                    question, no, yes = tree.nodes[at]
                    at = (
                        yes if any(fnmatchcase(name, p) for p in forest.questions[question]) else no
                    )
                assert back.states(name)[tree.state - 2] == numbers[named[at]]
    assert unseen > 50


def small_set(folder, **files):
    states = "".join(f'~s "{n}" <MEAN> 1 {i} <VARIANCE> 1 1\n' for i, n in enumerate("wxyz"))
    hmms = "".join(
        f'~h "{name}" <BEGINHMM> <NUMSTATES> 3 <STATE> 2 ~s "{state}"\n'
        "<TRANSP> 3 0 1 0 0 .5 .5 0 0 0 <ENDHMM>\n"
        for name, state in [("a-a+a", "w"), ("b", "z")]
    )
    for name, text in {"hmmdefs": f"~o <VECSIZE> 1 <USER>\n{states}{hmms}", **files}.items():
        (folder / name).write_text(text)
    return htk.load(folder)


def test_the_list_overrides_the_trees_and_questions_may_ask_both_sides(tmp_path):
    names = ["a-a+a", "b-a+a", "a-a+b", "a", "a-b"]
    plain = small_set(tmp_path)
    assert [plain.states(name)[0] for name in names] == [0, -1, -1, -1, 3]
    full = small_set(tmp_path, trees='QS q {b-*,*+b}\na[2] { 0 q "x" "y" }')
    assert [full.states(name)[0] for name in names] == [0, 2, 2, 1, 3]


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({"tiedlist": "a c"}, "'c', which is not defined"),
        ({"trees": 'a[2] "q"'}, "'q', which is not defined"),
        ({"trees": 'c[2] "x"'}, "no such HMM state"),
        ({"trees": 'a[3] "x"'}, "no such HMM state"),
        ({"trees": 'QS q {b-*+b} a[2] { 0 q "x" "y" }'}, "not each about one phone"),
        ({"macros": "~o <VECSIZE> 2"}, "line 1: the dimension is 1, not 2"),
    ],
)
def test_files_of_different_sets_are_refused(files, problem, tmp_path):
    with pytest.raises(senone.InputError, match=f"{tmp_path.name}.*{problem}"):
        small_set(tmp_path, **files)
