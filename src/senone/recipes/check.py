"""Finding what is wrong with a corpus and a lexicon, before any training."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from senone.corpus import Corpus, Utterance
from senone.errors import InputError, require
from senone.formats.files import PathLike
from senone.formats.lexicon import scan_lexicon
from senone.model import Model
from senone.parallel import each
from senone.phonology import Lexicon
from senone.phonology.alphabets import is_valid
from senone.phonology.spelling import fold, is_note
from senone.recipes.failures import Failure, attempt, tolerant
from senone.recipes.flat_start import STATES

_FRAME = 0.01  # seconds
_SLOWEST = 1.0  # phones a second, over a recording of a minute or more
# One step of 16 bits; and the share of samples at full scale that is heard as distortion.
_AUDIBLE, _CLIPPED = 2**-15, 0.01
_SAMPLES_TRIED = 1 << 17

# What to do about each kind of failure whose message does not say.
_REMEDIES = {
    "no transcript": "put its words in a .lab or .txt file of the same name",
    "no recording": "add the recording, or remove the transcript",
    "was not found": "correct the path",
    "No such file": "correct the path",
    "no words": "type what was said, or remove the recording",
    "not in the recording": "correct its times",
    "overlaps": "correct its times",
    "damaged": "export the recording again",
    "NaN": "export the recording again",
}


class Problem(NamedTuple):
    """An error makes an input fail, and a warning can make its result worse."""

    severity: str
    file: str
    line: int | None
    problem: str
    remedy: str

    def __str__(self) -> str:
        place = f"{self.file}, line {self.line}" if self.line else self.file
        return f"{place}: {self.severity}: {self.problem}; {self.remedy}"


def check(
    corpus: Corpus,
    lexicon: Lexicon | PathLike,
    *,
    encoding: str = "utf-8",
    alphabet: str | None = None,
    model: Model | None = None,
    jobs: int | None = None,
) -> list[Problem]:
    """Every problem, errors first. Given its file, each of the lexicon's bad lines is one.

    Of the sound, only each recording's header and its first audible seconds are read.
    """
    problems: list[Problem] = []
    if not isinstance(lexicon, Lexicon):
        lexicon = _read_lexicon(Path(lexicon), encoding, alphabet, model, problems)
    tokenize = lexicon.tokenizer()
    lengths = np.diff(lexicon.phone_offsets)
    shortest = (
        np.minimum.reduceat(lengths, lexicon.word_offsets[:-1]).tolist() if len(lengths) else []
    )
    unknown, places = Counter[str](), dict[str, tuple[Utterance, str]]()
    sounds = each(tolerant(_listen), corpus.utterances, jobs)
    for utterance, sound in zip(corpus, sounds, strict=True):
        audio, transcript = str(utterance.audio), str(utterance.transcript or utterance.audio)
        if utterance.problem:
            problems.append(
                _error(
                    transcript if utterance.words is not None else audio,
                    utterance.line,
                    utterance.problem,
                )
            )
            continue
        if isinstance(sound, Failure):
            problems.append(
                _error(
                    *((transcript, utterance.line) if utterance.span else (audio, None)),
                    sound.reason,
                )
            )
        else:
            problems += [Problem("warning", audio, None, *pair) for pair in sound[1]]
        text = attempt(utterance.text)
        if isinstance(text, Failure) or not (tokens := tokenize(text)):
            reason = text.reason if isinstance(text, Failure) else "the transcript has no words"
            problems.append(_error(transcript, utterance.line, reason))
            continue
        for token in (token for token in tokens if token.word is None and not is_note(token.text)):
            unknown[fold(token.text)] += 1
            places.setdefault(fold(token.text), (utterance, token.text))
        if not isinstance(sound, Failure) and sound[0]:
            phones = sum(1 if word is None else shortest[word] for _, word in tokens)
            problems += _pace(transcript, utterance.line or 1, phones, sound[0])
    if shortest:
        problems += (_unknown_word(*places[word], count) for word, count in unknown.most_common())
    return sorted(dict.fromkeys(problems), key=lambda problem: problem.severity != "error")


def _error(file: str, line: int | None, reason: str) -> Problem:
    reason = reason.removeprefix(f"{file}: ")
    if found := re.match(rf"{re.escape(file)}, line (\d+): ", reason):
        line, reason = int(found[1]), reason[found.end() :]
    problem, _, remedy = reason.partition("; ")
    usual = (remedy for sign, remedy in _REMEDIES.items() if sign in reason)
    return Problem("error", file, line, problem, remedy or next(usual, "correct it, or remove it"))


def _read_lexicon(
    path: Path, encoding: str, alphabet: str | None, model: Model | None, problems: list[Problem]
) -> Lexicon:
    scan = attempt(scan_lexicon, path, encoding, strict=False)
    if isinstance(scan, Failure):
        problems.append(_error(str(path), None, scan.reason))
        return Lexicon.from_entries([])
    problems += (_error(str(path), line, reason) for line, reason in scan.problems.items())
    lexicon = Lexicon.from_entries(scan.entries)
    writing = alphabet or lexicon.writing
    strange = {symbol for symbol in lexicon.symbols if writing and not is_valid(symbol, writing)}
    lacking = set(lexicon.symbols) - {*model.phones.symbols, "sil", "spn"} if model else set()
    for (word, phones, _), line in zip(scan.entries, scan.lines, strict=True):
        for phone in (phone for phone in dict.fromkeys(phones) if phone in strange | lacking):
            if phone in strange:
                severity = "error" if alphabet or phone in lacking else "warning"
                said = (
                    f"{word!r} has the phone {phone!r}, which is not {writing}",
                    "correct it, or put spaces between its phones",
                )
            else:
                severity = "warning"
                said = (
                    f"{word!r} has the phone {phone!r}, which the model lacks",
                    "the nearest stands in, unless --phone-map names another",
                )
                lacking.discard(phone)
            problems.append(Problem(severity, str(path), line, *said))
    return lexicon


def _listen(utterance: Utterance) -> tuple[float | None, list[tuple[str, str]]]:
    """Its duration, and any doubts about its sound, with their remedies."""
    with utterance.opened() as audio:
        for block in audio.blocks(_SAMPLES_TRIED):
            require(np.isfinite(block).all(), "the recording has samples that are NaN")
            if abs(block).max(initial=0) >= _AUDIBLE:
                break
        else:
            kind = "is silent" if audio.samples_read else "has no samples"
            raise InputError(f"the recording {kind}; record it again, or remove it")
        doubts = []
        if (abs(block) >= 0.999).mean() > _CLIPPED:
            doubts.append(
                ("the recording is clipped", "expect worse boundaries, or record it again")
            )
        if audio.rate < 8000:
            doubts.append((f"its rate is only {audio.rate} Hz", "use the original recording"))
        return audio.duration, doubts


def _pace(file: str, line: int, phones: int, seconds: float) -> Iterator[Problem]:
    remedy = "check that the transcript belongs to this recording"
    if (needed := phones * STATES * _FRAME) > seconds + _FRAME / 2:
        problem = (
            f"the transcript is too long for its audio: it needs {needed:.2f} s, not {seconds:.2f}"
        )
        yield Problem("error", file, line, problem, remedy)
    elif seconds >= 60 and phones < _SLOWEST * seconds:
        yield Problem(
            "warning", file, line, f"{seconds:.0f} s of audio has only {phones} phones", remedy
        )


def _unknown_word(utterance: Utterance, word: str, count: int) -> Problem:
    text = utterance.text()
    line = utterance.line or 1 + text.count("\n", 0, max(text.find(word), 0))
    remedy = (
        "write the number in words"
        if any(map(str.isdigit, word))
        else "add it, or let its pronunciation be guessed"
    )
    problem = f"{word!r} is not in the lexicon (used {count} time{'s' * (count > 1)})"
    return Problem("warning", str(utterance.transcript or utterance.audio), line, problem, remedy)
