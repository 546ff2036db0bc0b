"""What the commands share: opening their inputs."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from senone.cli.console import Console
from senone.cli.outputs import account
from senone.compat.loading import load
from senone.corpus import Corpus
from senone.errors import InputError
from senone.formats.files import numbered_lines
from senone.model import Model
from senone.phonology import Lexicon
from senone.recipes.failures import Failure, attempt


def given(args: Namespace, *names: str) -> dict[str, Any]:
    """The options that the user set. The library knows the defaults of the others."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def guessing(args: Namespace) -> dict[str, Any]:
    return {"guess": None} if args.unknown_words == "filler" else {}


def subset_ids(args: Namespace) -> list[str]:
    return [line.replace("\\", "/") for _, line in numbered_lines(args.subset, args.encoding)]


def load_corpus(args: Namespace, path: Path) -> Corpus:
    return Corpus.load(path, args.encoding, args.allow_commands, args.speakers, args.tier or ())


def open_corpus(args: Namespace) -> Corpus:
    corpus = load_corpus(args, args.corpus)
    return corpus.subset(subset_ids(args)) if args.subset else corpus


def is_graphemes(path: Path) -> bool:
    return str(path) == "graphemes" and not path.is_file()


def open_lexicon(args: Namespace, path: Path, corpus: Corpus | None) -> Lexicon:
    if not is_graphemes(path):
        return _corrected(args, Lexicon.load(path, args.encoding, args.phone_set))
    if corpus is None:
        raise InputError("graphemes need transcripts to take their words from")
    texts = (attempt(utterance.text) for utterance in corpus)
    return _corrected(args, Lexicon.spelt(text for text in texts if not isinstance(text, Failure)))


def _corrected(args: Namespace, lexicon: Lexicon) -> Lexicon:
    if not getattr(args, "pronunciations", None):
        return lexicon
    return lexicon.corrected(Lexicon.load(args.pronunciations, args.encoding, args.phone_set))


def open_phone_map(args: Namespace) -> dict[str, str] | None:
    if not args.phone_map:
        return None
    from senone.formats.phone_maps import read_phone_map

    return read_phone_map(args.phone_map, args.encoding)


def open_model(args: Namespace, corpus: Corpus | None = None) -> Model:
    """With the lexicon, the language and the stand-ins for phones that the user chose."""
    model, lexicon = load(args.model), None
    if args.lexicon:
        lexicon = open_lexicon(args, args.lexicon, corpus)
    elif getattr(args, "pronunciations", None):
        lexicon = _corrected(args, model.with_lexicon(None, args.language).words)
    return model.with_lexicon(lexicon, args.language, open_phone_map(args), Console())


def write_model(make: Callable[[Console], object], corpus: Corpus, args: Namespace) -> int:
    """Make and save a model from a corpus, and account for each utterance."""
    console = Console()
    try:
        make(console)
    except InputError as error:
        if console.failures or console.unknown:
            console.failures = {utterance.id: str(error) for utterance in corpus} | console.failures
            account(corpus, console, args)
        raise
    console.note(f"Wrote {args.output}")
    return account(corpus, console, args)
