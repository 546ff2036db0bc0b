"""The files of a Sphinx model folder, as bytes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from senone.arrays import Floats, Ints
from senone.errors import require
from senone.formats.lexicon import Entry

SILENCE = "SIL"
SILENT_WORDS = ("<s>", "</s>", "<sil>")

# Sphinx has no quoting: a space ends a word, and brackets at its end number a pronunciation.
_NOT_A_WORD = re.compile(r"[\s\0]|.\(.*\)\Z", re.ASCII)


@dataclass(frozen=True, eq=False)
class Definition:
    """Which senones each phone has. Phone p has transition matrix p and, with no context, the
    senones from p * (states in an HMM) on. The phones must be in the order of their bytes.

    triphones (n, 4): the phone, its left and its right neighbour, and its place in the word as an
    index of "beis" (begin, end, inside, single). states (n, states in an HMM): their senones.
    """

    phones: tuple[str, ...]
    fillers: tuple[str, ...]
    senones: int
    triphones: Ints
    states: Ints


def definition_file(definition: Definition) -> bytes:
    """`mdef`, in its text form."""
    phones, (triphones, length) = definition.phones, definition.states.shape
    sizes = {
        "n_base": len(phones),
        "n_tri": triphones,
        "n_state_map": (len(phones) + triphones) * (length + 1),
        "n_tied_state": definition.senones,
        "n_tied_ci_state": len(phones) * length,
        "n_tied_tmat": len(phones),
    }
    lines = ["0.3\n", *(f"{size} {name}\n" for name, size in sizes.items())]
    # The indent keeps a phone named # from starting a comment.
    line = " %s %s %s %s %s %d" + " %d" * length + " N\n"
    for p, phone in enumerate(phones):
        kind = "filler" if phone in definition.fillers else "n/a"
        lines.append(line % (phone, *"---", kind, p, *range(p * length, (p + 1) * length)))
    names, (centres, lefts, rights, places) = np.array(phones, object), definition.triphones.T
    columns = [names[centres], names[lefts], names[rights], np.array([*"beis"], object)[places]]
    columns += [np.full(triphones, "n/a", object), centres, *definition.states.T]
    lines += map(line.__mod__, zip(*(column.tolist() for column in columns), strict=True))
    return "".join(lines).encode()


def array_file(values: Floats) -> bytes:
    """Mixture weights (senones, 1, gaussians), or transitions (phones, states, states + 1)."""
    return _binary(values.shape, values)


def gaussians_file(values: Floats) -> bytes:
    """Means or variances (senones, gaussians, dim), as one stream."""
    return _binary((len(values), 1, *values.shape[1:]), values)


def _binary(shape: Sequence[int], values: Floats) -> bytes:
    # The header is padded to whole words, and the first number shows the byte order.
    sizes = np.array([0x11223344, *shape, values.size], "<i4")
    return b"s3\nversion 1.0\n  endhdr\n" + sizes.tobytes() + values.astype("<f4").tobytes()


def options_file(options: Mapping[str, object]) -> bytes:
    """`feat.params`."""
    return "".join(f"-{name} {value}\n" for name, value in options.items()).encode()


def dictionary_file(entries: Iterable[Entry]) -> bytes:
    """A dictionary or a noise dictionary. Neither holds probabilities."""
    seen: Counter[str] = Counter()
    lines = []
    for word, phones, _ in entries:
        require(
            not _NOT_A_WORD.search(word),
            f"Sphinx cannot spell the word {word!r}, which has a space or ends in brackets; "
            "respell it in the lexicon",
        )
        seen[word] += 1
        indent = " " if word.startswith(("##", ";;")) else ""  # or the line would be a comment
        variant = f"({seen[word]})" if seen[word] > 1 else ""
        lines.append(f"{indent}{word}{variant} {' '.join(phones)}\n")
    return "".join(lines).encode()
