"""What the commands share: opening their inputs, and accounting for each one."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from senone.cli import NOTHING_DONE
from senone.cli.console import Console
from senone.compat.loading import load
from senone.corpus import Corpus
from senone.errors import InputError, require
from senone.formats.files import is_stream, read_text
from senone.formats.tables import write_table
from senone.model import Model
from senone.phonology import Lexicon

_FAILURES_SHOWN = 5
_MODEL_FILES = ("final.mdl", "final.mat", "final.alimdl", "mdef", "hmmdefs")


def given(args: Namespace, *names: str) -> dict[str, Any]:
    """The options that the user set. The library knows the defaults of the others."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def open_corpus(args: Namespace) -> Corpus:
    corpus = Corpus.load(args.corpus, args.encoding, args.allow_commands)
    if args.subset is None:
        return corpus
    lines = read_text(args.subset, args.encoding).split("\n")
    return corpus.subset(line.strip().replace("\\", "/") for line in lines if line.strip())


def open_model(args: Namespace) -> Model:
    return load(args.model).with_lexicon(args.lexicon and Lexicon.load(args.lexicon, args.encoding))


def check_folder(folder: Path) -> None:
    """Find out before the work, not after it, whether its results can be written."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    require(nearest.is_dir(), f"{nearest} is a file, where a folder is needed")
    require(os.access(nearest, os.W_OK), f"{nearest}: this folder cannot be written to")


def check_utterance_files(args: Namespace, corpus: Corpus, suffix: str) -> None:
    """Files among the recordings may be a user's own annotation."""
    check_folder(args.output)
    if args.output.is_dir() and args.output.samefile(args.corpus):
        for path in (args.output / f"{utterance.id}{suffix}" for utterance in corpus):
            require(not path.exists(), f"{path} would be overwritten; choose another folder for -o")


def check_export_folder(args: Namespace) -> None:
    """Files left by another model, such as its final.mat, would be read as this one's."""
    check_folder(args.output)
    leftovers = [name for name in _MODEL_FILES if (args.output / name).exists()]
    require(
        not leftovers, f"{args.output} already holds a model; choose a new folder, or remove it"
    )


def check_output_file(args: Namespace, corpus: Corpus) -> None:
    output: Path = args.output
    require(not output.is_dir(), f"{output} is a folder; -o takes the name of a file")
    if is_stream(output):
        return
    check_folder(output.parent)
    if output.is_file():
        named = [path for name, path in vars(args).items() if name != "output"]
        inputs = [*named, *(path for u in corpus for path in (u.audio, u.transcript))]
        require(
            not any(isinstance(p, Path) and p.exists() and p.samefile(output) for p in inputs),
            f"{output} is one of the inputs, and would be overwritten",
        )


def beside(output: Path) -> str:
    """How the names of the tables that go with an output file begin."""
    return f"{output.name}." if is_stream(output) else f"{output}."


def account(ids: Iterable[str], console: Console, prefix: str) -> int:
    """Write PREFIXstatus.tsv and PREFIXunknown-words.tsv, and return the exit status."""
    failures, table = console.failures, Path(f"{prefix}status.tsv")
    rows = [(name, "failed" if name in failures else "ok", failures.get(name, "")) for name in ids]
    write_table(table, ("id", "status", "reason"), rows)
    unknown = Path(f"{prefix}unknown-words.tsv")
    if console.unknown:
        write_table(unknown, ("word", "count"), console.unknown.items())
        console.note(f"The unknown words are listed in {unknown}")
    else:
        unknown.unlink(missing_ok=True)
    for name in sorted(failures)[:_FAILURES_SHOWN]:
        console.note(f"Failed: {name}: {failures[name]}")
    done = len(rows) - len(failures)
    console.note(
        f"{done:,} of {len(rows):,} utterances done, {len(failures):,} failed; see {table}"
    )
    return int(bool(failures)) if done else NOTHING_DONE


def write_model(make: Callable[[Console], Model], corpus: Corpus, output: Path) -> int:
    """Make a model from a corpus, save it, and account for each utterance."""
    console, ids = Console(), [utterance.id for utterance in corpus]
    try:
        model = make(console)
    except InputError as error:
        if console.failures or console.unknown:
            console.failures = dict.fromkeys(ids, str(error)) | console.failures
            account(ids, console, beside(output))
        raise
    model.save(output)
    console.note(f"Wrote {output}")
    return account(ids, console, beside(output))
