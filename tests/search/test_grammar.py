from itertools import product

import numpy as np
import pytest

from senone.emissions import TableScorer
from senone.errors import InputError
from senone.formats.arpa import LanguageModel
from senone.formats.lexicon import Entry
from senone.phonology import Lexicon
from senone.search.grammar import unpronounceable, word_graph
from senone.search.viterbi import viterbi

LEXICON = Lexicon.from_entries(Entry(word, (word,)) for word in "ABC")


def random_ngrams(rng, order):
    """Longer n-grams are far likelier, so that backing off never beats a listed one."""
    ngrams = {(word,): (-20 - rng.random(), -rng.random()) for word in ["<s>", "</s>", *"abcz"]}
    for n in range(2, order + 1):
        for history, word in product([g for g in ngrams if len(g) == n - 1], [*"abcz", "</s>"]):
            if history[-1] != "</s>" and rng.random() < 0.5:
                ngrams[*history, word] = (5 * n - 25 - rng.random(), -rng.random())
    return ngrams


def log_probability(ngrams, words):
    if words in ngrams:
        return ngrams[words][0]
    return ngrams.get(words[:-1], (0, 0))[1] + log_probability(ngrams, words[1:])


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("seed", range(3))
def test_a_sentence_costs_what_the_back_off_rule_says(tmp_path, order, seed):
    ngrams = random_ngrams(np.random.default_rng(seed), order)
    orders = {n: [g for g in ngrams if len(g) == n] for n in range(1, order + 1)}
    lines = ["\\data\\", *(f"ngram {n}={len(listed)}" for n, listed in orders.items())]
    for n, listed in orders.items():
        lines += [
            f"\\{n}-grams:",
            *(f"{ngrams[g][0]} {' '.join(g)} {ngrams[g][1]}" for g in listed),
        ]
    (tmp_path / "lm").write_text("\n".join([*lines, "\\end\\"]))
    language_model = LanguageModel.load(tmp_path / "lm")
    graph = word_graph(language_model, LEXICON, word_cost=0.5)
    assert unpronounceable(language_model, LEXICON) == ["z"]
    for numbers in product(range(3), repeat=3):
        words = ("<s>", *("abc"[n] for n in numbers), "</s>")
        total = sum(log_probability(ngrams, words[max(0, i - order) : i]) for i in range(2, 6))
        only = np.where(np.eye(3)[list(numbers)], 0, -1e4).astype("f")
        cost = viterbi(graph, TableScorer(only), np.inf, 1)[1]
        assert cost == pytest.approx(1.5 - total * np.log(10), abs=1e-3)


def test_a_language_model_of_other_words_is_refused(language_model):
    with pytest.raises(InputError, match="none of the language model's words"):
        word_graph(language_model, Lexicon.from_entries([Entry("žluť", ("a",))]))
