"""senone score"""

from __future__ import annotations

import json
import unicodedata
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

import numpy as np

from senone.cli.common import open_corpus
from senone.cli.console import Console
from senone.errors import InputError, require
from senone.formats.hypotheses import read_hypotheses
from senone.formats.textgrids import read_textgrid
from senone.search.scoring import WordErrors, boundary_errors, word_errors

_TOLERANCES_MS = (10, 20, 50)


def run(args: Namespace) -> int:
    console = Console()
    (_score_boundaries if args.hypotheses.is_dir() else _score_words)(args, console)
    for name, reason in console.failures.items():
        console.note(f"Not scored: {name}: {reason}")
    return int(bool(console.failures))


def _score_words(args: Namespace, console: Console) -> None:
    hypotheses, references = read_hypotheses(args.hypotheses, args.encoding), {}
    for utterance in open_corpus(args):
        try:
            references[unicodedata.normalize("NFC", utterance.id)] = utterance.text()
        except (InputError, OSError) as error:
            console.failed(utterance.id, str(error))
    require(
        hypotheses.keys() & references,
        f"{args.hypotheses}: none of its ids has a transcript in {args.corpus}",
    )
    if missing := references.keys() - hypotheses:
        console.note(f"No hypothesis, so all deleted: {len(missing):,}, such as {min(missing)}")
    if (extra := hypotheses.keys() - references - console.failures.keys()) and not args.subset:
        console.note(f"Not in the corpus, so ignored: {len(extra):,}, such as {min(extra)}")
    each = (word_errors(text, hypotheses.get(name, "")) for name, text in references.items())
    total = sum(each, WordErrors())
    require(total.words, f"{args.corpus}: the transcripts have no words")
    facts = {"wer": total.rate, "errors": total.errors, **asdict(total)}
    print(json.dumps(facts) if args.json else total)


def _textgrids(folder: Path) -> dict[str, Path]:
    found = ((path.relative_to(folder), path) for path in sorted(folder.rglob("*")))
    return {
        relative.with_suffix("").as_posix(): path
        for relative, path in found
        if path.suffix.lower() == ".textgrid" and not any(p[0] == "." for p in relative.parts)
    }


def _score_boundaries(args: Namespace, console: Console) -> None:
    require(not args.subset, "--subset does not apply to folders of TextGrids")
    aligned = _textgrids(args.hypotheses)
    errors: dict[str, list[float]] = {}
    for name, path in _textgrids(args.corpus).items():
        try:
            require(name in aligned, f"{args.hypotheses} has no TextGrid for it")
            true, found = (
                {tier.lower().removesuffix("s"): intervals for tier, intervals in tiers.items()}
                for tiers in (read_textgrid(path, args.encoding), read_textgrid(aligned[name]))
            )
            require(true.keys() & found, "the two TextGrids have no tier's name in common")
        except (InputError, OSError) as error:
            console.failed(name, str(error))
            continue
        for tier in sorted(true.keys() & found):
            errors.setdefault(f"{tier}s", []).extend(boundary_errors(true[tier], found[tier]))
    require(
        any(errors.values()), f"{args.corpus} and {args.hypotheses} have no TextGrids to compare"
    )
    facts = {tier: _summary(seconds) for tier, seconds in errors.items() if seconds}
    if args.json:
        print(json.dumps(facts))
        return
    for tier, fact in facts.items():
        within = ", ".join(f"{fact[f'within_{t}_ms']:.1f}% within {t} ms" for t in _TOLERANCES_MS)
        print(
            f"{tier!r}: {fact['boundaries']:,} boundaries, mean error {fact['mean_ms']:.1f} ms, "
            f"median {fact['median_ms']:.1f} ms; {within}"
        )


def _summary(seconds: list[float]) -> dict[str, float]:
    errors = np.round(1000 * np.array(seconds), 6)
    return {
        "boundaries": len(errors),
        "mean_ms": float(errors.mean()),
        "median_ms": float(np.median(errors)),
        **{f"within_{t}_ms": 100 * float((errors <= t).mean()) for t in _TOLERANCES_MS},
    }
