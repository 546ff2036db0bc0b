import pytest

from senone.corpus import Corpus
from senone.errors import InputError


def test_pairing_of_files(tmp_path):
    names = "a/1.wav a/1.lab a/1.txt b/1.WAV b/1.TXT b/c/2.x.flac top.mp3 notes.txt a/lost.lab"
    for name in f"{names} a/._1.wav .git/3.wav a/two.wav a/two.ogg a/1.TextGrid".split():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    corpus = Corpus.load(tmp_path)
    assert [
        (u.id, u.speaker, u.transcript and u.transcript.name, bool(u.problem)) for u in corpus
    ] == [
        ("a/1", "a", "1.lab", False),
        ("a/lost", "a", "lost.lab", True),
        ("a/two", "a", None, True),
        ("b/1", "b", "1.TXT", False),
        ("b/c/2.x", "b/c", None, False),
        ("top", ".", None, False),
    ]
    assert [u.id for u in corpus.subset(["top", "a/1"])] == ["a/1", "top"]
    with pytest.raises(InputError, match="'a/9'"):
        corpus.subset(["a/9"])
