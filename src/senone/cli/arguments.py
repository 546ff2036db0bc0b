"""What users type. Nothing heavy is imported here, so that --help is instant."""

from __future__ import annotations

import argparse
import math
from pathlib import Path

from senone import __version__
from senone.compat.kaldi.programs import PROGRAMS


def _count(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) < 2**31):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def _positive(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not value > 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")
    return value


def _add_corpus(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "corpus",
        metavar="CORPUS",
        type=Path,
        help="folder of recordings with .lab or .txt transcripts; each subfolder is a speaker",
    )
    parser.add_argument("--subset", metavar="FILE", type=Path, help="use only the ids listed here")
    parser.add_argument(
        "--allow-commands", action="store_true", help="run the commands in a Kaldi wav.scp"
    )
    _add_encoding(parser)


def _add_encoding(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoding", default="utf-8", help="of text with no byte-order mark (default: utf-8)"
    )


def _add_adapt(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--adapt",
        choices=("none", "fmllr", "eigenvoice"),
        help="default: fmllr for a speaker-adaptive model, and otherwise none",
    )


def _add_work(parser: argparse.ArgumentParser, output: str, meaning: str) -> None:
    _add_corpus(parser)
    parser.add_argument("-o", "--output", metavar=output, type=Path, required=True, help=meaning)
    _add_jobs(parser)


def _add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-j", "--jobs", metavar="N", type=_count, help="default: all cores")


def _add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", type=Path, help="senone's, a Kaldi folder or an MFA zip"
    )
    parser.add_argument("--lexicon", type=Path, help="default: the one kept in the model")


def _train(parser: argparse.ArgumentParser) -> None:
    _add_work(parser, "MODEL", "the model file to write")
    parser.add_argument("lexicon", metavar="LEXICON", type=Path, help="words and their phones")
    parser.add_argument(
        "--until",
        choices=("mono", "tri", "lda", "sat", "sgmm"),
        help="the last stage (default: sat)",
    )
    sized = "at most this many {} (default: from the amount of speech)"
    parser.add_argument("--states", metavar="N", type=_count, help=sized.format("tied states"))
    parser.add_argument("--gaussians", metavar="N", type=_count, help=sized.format("Gaussians"))
    parser.add_argument(
        "--context-width", metavar="N", type=_count, help="phones in a context (default: 3)"
    )
    parser.add_argument("--front-end", choices=("kaldi", "sphinx"), help="default: kaldi")
    parser.add_argument("--hlda", action="store_true", help="heteroscedastic LDA in place of LDA")
    parser.add_argument("--vtln", action="store_true", help="warp each speaker's spectrum")
    parser.add_argument(
        "--eigenvoices", metavar="N", type=_count, help="for decode --adapt eigenvoice"
    )
    parser.add_argument(
        "--no-speaker-adaptation",
        dest="speaker_adaptation",
        action="store_false",
        help="no fMLLR and no speaker subspace",
    )
    subspace = parser.add_argument_group("with --until sgmm")
    subspace.add_argument(
        "--background", metavar="N", type=_count, help=sized.format("shared Gaussians")
    )
    subspace.add_argument("--substates", metavar="N", type=_count, help=sized.format("substates"))
    subspace.add_argument(
        "--speaker-dimensions", metavar="N", type=int, help="default: from the number of speakers"
    )
    subspace.add_argument("--start", choices=("product", "flat"), help="default: product")
    parser.add_argument("--seed", metavar="N", type=int, help="default: 0")


def _align(parser: argparse.ArgumentParser) -> None:
    _add_model(parser)
    _add_work(parser, "DIR", "the folder for a file per utterance, and status.tsv")
    parser.add_argument(
        "--format", choices=("textgrid", "ctm", "json", "kaldi"), default="textgrid"
    )
    parser.add_argument("--beam", type=_positive, help="the first beam tried; it widens by itself")
    _add_adapt(parser)


def _decode(parser: argparse.ArgumentParser) -> None:
    _add_model(parser)
    _add_work(parser, "HYP", "ID<TAB>words on each line; *.ctm has times and confidences")
    parser.add_argument("--lm", metavar="ARPA", type=Path, help="n-gram model")
    parser.add_argument(
        "--graph", metavar="FILE", type=Path, help="keep the compiled graph here, and use it again"
    )
    _add_adapt(parser)
    parser.add_argument("--beam", type=_positive, help="wider is slower and more exact")
    parser.add_argument("--lm-weight", type=_positive, help="divides the acoustic scores")
    parser.add_argument("--word-cost", type=float, help="higher gives fewer words")
    parser.add_argument("--max-active", type=_count, help="paths kept at each frame")


def _adapt(parser: argparse.ArgumentParser) -> None:
    _add_model(parser)
    _add_work(parser, "MODEL", "the model file to write")
    parser.add_argument("--method", choices=("map", "mllr"), help="default: map, or mllr with --lm")
    parser.add_argument(
        "--lm", metavar="ARPA", type=Path, help="recognise the speech, and read no transcripts"
    )


def _assess(parser: argparse.ArgumentParser) -> None:
    _add_model(parser)
    _add_work(parser, "DIR", "the folder for phones.tsv, words.tsv and a TextGrid per utterance")
    _add_adapt(parser)


def _export(parser: argparse.ArgumentParser) -> None:
    _add_model(parser)
    _add_encoding(parser)
    parser.add_argument("--to", choices=("kaldi", "sphinx", "htk"), required=True)
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, required=True)


def _kaldi(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--install", metavar="DIR", type=Path, help="write launchers for a recipe's path.sh"
    )
    parser.add_argument("--all", action="store_true", help="even for programs too small to gain")
    parser.add_argument("program", metavar="PROGRAM", nargs="?", help=", ".join(PROGRAMS))
    parser.add_argument("arguments", metavar="ARGS", nargs=argparse.REMAINDER)


def _score(parser: argparse.ArgumentParser) -> None:
    _add_corpus(parser)
    parser.add_argument(
        "hypotheses",
        metavar="HYP",
        type=Path,
        help="what decode wrote; or a folder of TextGrids, to measure against those in CORPUS",
    )
    parser.add_argument("--json", action="store_true")


def _info(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=Path)
    parser.add_argument("--json", action="store_true")


def _demo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        metavar="DIR",
        type=Path,
        default="senone-demo",
        help="default: %(default)s",
    )
    _add_jobs(parser)


_COMMANDS = {
    "demo": (_demo, "train, recognise and align on the speech that comes with senone"),
    "train": (_train, "train a model from recordings, transcripts and a lexicon"),
    "align": (_align, "find when each word and phone of the transcripts was spoken"),
    "decode": (_decode, "recognise speech"),
    "adapt": (_adapt, "fit a model to a new speaker, dialect or channel"),
    "assess": (_assess, "score how well each phone and word of a text was said"),
    "score": (_score, "measure word errors, or boundary errors"),
    "info": (_info, "describe a model"),
    "export": (_export, "write a model for Kaldi, PocketSphinx or HTK"),
    "kaldi": (_kaldi, "run a stand-in for one of Kaldi's programs"),
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="senone",
        description="Train HMM acoustic models, align speech with them and recognise it.",
        epilog="Exit status: 0 all done, 1 some inputs failed, 2 nothing could be done.",
    )
    parser.add_argument("--version", action="version", version=f"senone {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (add_arguments, summary) in _COMMANDS.items():
        add_arguments(commands.add_parser(name, help=summary, description=summary))
    return parser
