"""Where results may be written, and the account that is given of each input."""

from __future__ import annotations

import os
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from senone.cli import NOTHING_DONE
from senone.cli.console import Console
from senone.errors import require
from senone.formats.files import is_stream, write_text
from senone.formats.tables import write_table
from senone.phonology.spelling import fold

if TYPE_CHECKING:
    from senone.corpus import Corpus, Utterance

_FAILURES_SHOWN = 5
_MODEL_FILES = ("final.mdl", "final.mat", "final.alimdl", "mdef", "hmmdefs")
_TABLES = ("status.tsv", "words.tsv", "phones.tsv", "flags.tsv")
# Praat, and the libraries that copy it, end these lines with a space.
_OUR_TEXTGRID = b'File type = "ooTextFile"\nObject class = "TextGrid"\n\nxmin = '


def _identity(path: Path) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        return (facts := path.stat()).st_dev, facts.st_ino
    return None


def _inputs(args: Namespace, corpus: Corpus | None) -> set[tuple[int, int] | None]:
    values = [value for name, value in vars(args).items() if name != "output"]
    while any(isinstance(value, list) for value in values):
        values = [
            item for value in values for item in (value if isinstance(value, list) else [value])
        ]
    paths = {Path(value) for value in values if isinstance(value, str | Path)}
    paths |= {path for u in corpus or () for path in (u.audio, u.transcript, u.grid) if path}
    return set(map(_identity, paths)) - {None}


def is_input(path: Path, args: Namespace, corpus: Corpus | None = None) -> bool:
    return path.is_file() and _identity(path) in _inputs(args, corpus)


def check_folder(folder: Path) -> None:
    """Find out before the work, not after it, whether its results can be written."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    require(nearest.is_dir(), f"{nearest} is a file, where a folder is needed")
    require(os.access(nearest, os.W_OK), f"{nearest}: this folder cannot be written to")


def check_utterance_files(args: Namespace, corpus: Corpus, suffix: str) -> None:
    """No input is replaced. Nor, unless the user says so, is a TextGrid that a person has saved."""
    check_folder(folder := args.output)
    if not folder.is_dir():
        return
    names = [*(f"{name}{suffix}" for name in corpus.inputs()), *_TABLES]
    present = [folder / name for name in names if (folder / name).exists()]
    inputs, status = _inputs(args, corpus) if present else set(), folder / "status.tsv"
    for path in present:
        require(
            _identity(path) not in inputs,
            f"{path} is one of the inputs, and would be overwritten; choose another folder for -o",
        )
    # Copying a folder can leave its files a little younger than its status table.
    finished = status.stat().st_mtime + 5 if status.exists() else float("inf")
    for path in present if suffix == ".TextGrid" and not args.overwrite else ():
        require(
            path.suffix != suffix or (path.stat().st_mtime <= finished and _is_ours(path)),
            f"{path} may have been corrected by hand, and would be overwritten; choose another "
            "folder for -o, or give --overwrite",
        )
    status.unlink(missing_ok=True)


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        start, rest = file.read(len(_OUR_TEXTGRID)), file.readline(100)
    return start == _OUR_TEXTGRID and not rest.endswith(b" \n")


def check_export_folder(args: Namespace) -> None:
    """Files left by another model, such as its final.mat, would be read as this one's."""
    check_folder(args.output)
    leftovers = [name for name in _MODEL_FILES if (args.output / name).exists()]
    require(
        not leftovers, f"{args.output} already holds a model; choose a new folder, or remove it"
    )


def check_output_file(args: Namespace, corpus: Corpus | None = None) -> None:
    output: Path = args.output
    require(not output.is_dir(), f"{output} is a folder; -o takes the name of a file")
    if not is_stream(output):
        check_folder(output.parent)
        require(
            not is_input(output, args, corpus),
            f"{output} is one of the inputs, and would be overwritten",
        )


def beside(output: Path, name: str) -> Path:
    """Where a table that goes with an output file is written."""
    return Path(f"{output.name if is_stream(output) else output}.{name}")


def account(
    corpus: Corpus,
    console: Console,
    args: Namespace,
    in_folder: bool = False,
    scores: Mapping[str, tuple[float, int]] | None = None,
) -> int:
    """Write the status table and the unknown words, and return the exit status.

    `scores` are each input's confidence and number of flags. With those, the worst come first.
    """
    rows: list[tuple[Any, ...]] = []
    for name, own in corpus.inputs().items():
        failed = [utterance for utterance in own if utterance.id in console.failures]
        reasons = dict.fromkeys(_reason(u, console.failures[u.id], len(own) > 1) for u in failed)
        status = "failed" if len(failed) == len(own) else "partial" if failed else "ok"
        rows.append(
            (
                name,
                status,
                "; ".join(reasons),
                *(() if scores is None else scores.get(name, ("", ""))),
            )
        )
    if scores is not None:
        rows.sort(key=lambda row: (row[1] == "ok", row[3] or 0))
    counts = Counter(row[1] for row in rows)
    for name, status, reason, *_ in [row for row in rows if row[1] != "ok"][:_FAILURES_SHOWN]:
        console.note(f"{'Failed' if status == 'failed' else 'Partly failed'}: {name}: {reason}")
    partly = f", {counts['partial']:,} partly" if counts["partial"] else ""
    summary = (
        f"{counts['ok']:,} of {len(rows):,} utterances done{partly}, {counts['failed']:,} failed"
    )
    if args.output:
        place = args.output.joinpath if in_folder else partial(beside, args.output)
        write_table(
            place("status.tsv"),
            ("id", "status", "reason", "confidence", "flags")[: len(rows[0])],
            rows,
        )
        _list_unknown_words(console, place, args)
        summary += f"; see {place('status.tsv')}"
    console.note(summary)
    return NOTHING_DONE if counts["failed"] == len(rows) else int(counts["ok"] < len(rows))


def _reason(utterance: Utterance, reason: str, is_one_of_many: bool) -> str:
    if not (is_one_of_many and utterance.span):
        return reason
    return f"{utterance.tier} from {utterance.span[0]:g} to {utterance.span[1]:g} s: {reason}"


def _list_unknown_words(console: Console, place: Callable[[str], Path], args: Namespace) -> None:
    table, lexicon = place("unknown-words.tsv"), place("guessed-lexicon.txt")
    said = {word: " ".join(phones) for word, phones in console.guesses.items()}
    if console.unknown:
        rows = ((word, count, said.get(word, "")) for word, count in console.unknown.items())
        write_table(table, ("word", "count", "guess"), rows)
        console.note(f"The unknown words are listed in {table}")
    else:
        table.unlink(missing_ok=True)
    if is_input(lexicon, args):
        return
    if said:
        entries = {fold(word): phones for word, phones in said.items()}
        write_text(lexicon, "".join(f"{word}\t{phones}\n" for word, phones in entries.items()))
        console.note(f"To correct the guesses, edit {lexicon} and give it as --pronunciations")
    else:
        lexicon.unlink(missing_ok=True)
