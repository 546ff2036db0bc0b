import shutil
import subprocess

import pytest

from senone.formats.hypotheses import read_hypotheses, write_hypotheses
from senone.formats.intervals import Interval
from senone.search.rover import Voting, rover
from senone.search.scoring import WordErrors, word_errors
from support import unavailable


def said(text, confidence=None):
    return [Interval(i, i + 1, word, confidence) for i, word in enumerate(text.split())]


def words(systems, voting=None):
    return " ".join(word.label for word in rover(systems, voting))


def test_votes_mend_each_kind_of_error():
    assert words([said("a x c d e"), said("A b c d e f"), said("a b c e")]) == "a b c d e"
    assert words([[], said("a"), said("a")]) == "a"
    assert words([said("a"), said("b")]) == "a"
    assert words([[], []]) == ""


def test_confidence_can_outvote():
    systems = [said("a", 0.2), said("a", 0.2), said("b", 0.9)]
    assert words(systems, Voting(votes=0.2)) == "b"
    assert words(systems, Voting(votes=1)) == "a"


@pytest.mark.parametrize(("method", "nists"), [("average", "avgconf"), ("maximum", "maxconf")])
def test_it_agrees_with_nists_rover(cli, rng, tmp_path, method, nists):
    if not shutil.which("sctk"):
        unavailable("NIST's scoring toolkit is not installed (Debian's sctk)")
    truth = {f"u{n:02}": [f"w{k}" for k in rng.integers(500, size=15)] for n in range(40)}
    paths = [tmp_path / f"{system}.ctm" for system in range(5)]
    for path in paths:
        system = {name: [] for name in truth}
        for name, text in truth.items():
            for at, word in enumerate(text):
                fault = rng.choice(4, p=[0.7, 0.2, 0.05, 0.05])
                heard = [[word], [f"{word}x{rng.integers(2)}"], [], [word, f"i{rng.integers(99)}"]][
                    fault
                ]
                system[name] += [
                    Interval(at / 2 + k / 4, at / 2 + (k + 1) / 4, w, rng.uniform(0.1, 1))
                    for k, w in enumerate(heard)
                ]
        write_hypotheses(path, system)
    options = ["--votes", 0.5, "--silence", 0.6, "--method", method]
    assert cli("rover", *paths, "-o", tmp_path / "ours.ctm", *options)[0] == 0
    inputs = [word for path in paths for word in ("-h", path, "ctm")]
    command = [
        "sctk",
        "rover",
        *inputs,
        "-o",
        tmp_path / "nist.ctm",
        "-m",
        nists,
        "-a",
        "0.5",
        "-c",
        "0.6",
    ]
    subprocess.run(command, check=True, capture_output=True)
    ours, theirs, one = (
        read_hypotheses(tmp_path / f"{name}.ctm") for name in ("ours", "nist", "0")
    )

    def rate(reference, heard):
        return sum((word_errors(reference[name], heard[name]) for name in truth), WordErrors()).rate

    texts = {name: " ".join(text) for name, text in truth.items()}
    assert rate(theirs, ours) < 4
    assert rate(texts, ours) < min(rate(texts, theirs) + 1, rate(texts, one) / 2)
