"""The questions that a tree may ask about a context."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from senone.arrays import Mask
from senone.errors import InputError, require
from senone.formats.questions import Question
from senone.hmm import Window
from senone.phonology import PhoneSet
from senone.phonology.phones import ALONE, BEGIN, END, POSITIONS, without_prosody
from senone.progress import Progress
from senone.recipes.flat_start import STATES
from senone.tying import ContextStats, Criterion, learn_questions

_RANDOM_SETS = 150
_POSITION_NAMES = ("begin", "end", "inside", "alone")
# What other toolkits call silence, and the outside of an utterance.
_SILENCES = ("sil", "sp", "pau", "h#", "x", "xx", "<s>", "</s>")


class Asked(NamedTuple):
    """For one column: who answers yes (questions, values), and each question's name, or ""."""

    members: Mask
    names: tuple[str, ...]

    @staticmethod
    def of(named: dict[str, Mask], unnamed: Sequence[Mask], values: int) -> Asked:
        rows = np.vstack([np.zeros((0, values), bool), *named.values(), *unnamed])
        names = (*named, *[""] * (len(rows) - len(named)))
        kept = np.sort(np.unique(rows, axis=0, return_index=True)[1])
        kept = kept[rows[kept].any(1)]
        return Asked(rows[kept], tuple(names[row] for row in kept))


def _by_number(phones: PhoneSet, symbols: Mask) -> Mask:
    """The outside of an utterance is like silence."""
    members = np.zeros(phones.numbers.max() + 1, bool)
    members[phones.numbers[symbols]], members[0] = True, symbols[0]
    return members


def phonetic_classes(phones: PhoneSet, window: Window) -> list[dict[str, Mask]]:
    """For each phone of the window. A diphthong counts by the end that faces the spoken phone."""
    from senone.phonology.articulation import natural_classes

    sounds, pause = phones.ipa(), np.arange(len(phones.symbols)) == 0
    if strange := [s for s, sound in zip(phones.symbols[2:], sounds[2:], strict=True) if not sound]:
        raise InputError(
            f"phonetic questions need phones in IPA, ARPAbet or X-SAMPA, and {strange[0]!r} is in "
            "none; use --questions auto, or a file"
        )
    edges = [natural_classes(sounds, edge) | {"silence": pause} for edge in (-1, 0)]
    numbered = [{name: _by_number(phones, own) for name, own in edge.items()} for edge in edges]
    return [numbered[column >= window.centre] for column in range(window.width)]


def listed_classes(
    questions: Sequence[Question], phones: PhoneSet, window: Window, progress: Progress
) -> list[dict[str, Mask]]:
    """For each phone of the window. A name also stands for its stress and tone variants."""
    spellings = [phones.symbols, [without_prosody(symbol) for symbol in phones.symbols]]
    spellings += [phones.sounds] if phones.sounds else []
    known = {name for spelling in spellings for name in spelling}
    classes: list[dict[str, Mask]] = [{} for _ in range(window.width)]
    unused = 0
    for question in questions:
        for phone in (phone for listed in question.phones.values() for phone in listed):
            require(
                phone in known
                or phone.lower() in (*_SILENCES, "spn")
                or (question.wildcards and {"*", "?"} & set(phone)),
                f"the question {question.name!r} names the phone {phone!r}, which is unknown",
            )
        used = bool(question.word_position)
        for column, own in enumerate(classes):
            offset = column - window.centre
            members = np.any([question.members(offset, spelling) for spelling in spellings], 0)
            pauses = [
                n
                for name in _SILENCES
                for n in (name, name.upper())
                if n == "sil" or n not in known
            ]
            members[0] = question.members(offset, pauses).any()
            if members.any():
                name = question.name + " " * (question.name in own) * len(own)
                own[name], used = _by_number(phones, members), True
        unused += not used
    require(unused < len(questions), "no question is about a phone within the context width")
    if unused:
        progress.note(f"{unused:,} questions are about no phone of the window, and are not asked")
    return classes


def questions_for(
    classes: Sequence[dict[str, Mask]] | str,
    stats: ContextStats,
    criterion: Criterion,
    phones: PhoneSet,
    window: Window,
    random: np.random.Generator,
) -> list[Asked]:
    """For each column, from the classes given for each phone, or "auto" or "random" ones.

    There is always a question for each phone alone, and for the position in the word.
    """
    family_of, families = phones.family_of(), len(phones.families())
    sets = [np.eye(families, dtype=bool)]
    if classes == "auto":
        # Clusters of phones that sound alike at their start, their middle or their end.
        centres, states = (
            family_of[stats.contexts[:, window.centre]],
            stats.contexts[:, window.width],
        )
        pooled = (stats.pooled(np.where(states == k, centres, -1), families) for k in range(STATES))
        sets += [learn_questions(*own, criterion) for own in pooled]
    elif classes == "random":
        sets.append(
            random.random((_RANDOM_SETS, families)) < random.uniform(0.05, 0.5, (_RANDOM_SETS, 1))
        )
    unnamed = [np.vstack(sets)[:, family_of], np.eye(len(family_of), dtype=bool)]
    if isinstance(classes, str):
        about_phones = [Asked.of({}, unnamed, len(family_of))] * window.width
    else:
        about_phones = [Asked.of(own, unnamed, len(family_of)) for own in classes]
    places = np.eye(POSITIONS, dtype=bool)
    edges = [places[BEGIN] | places[ALONE], places[END] | places[ALONE]]
    asked = [*about_phones, Asked.of({}, [], STATES), Asked.of({}, [places, *edges], POSITIONS)]
    if phones.tags is not None:
        languages = np.eye(phones.tags.max() + 1, dtype=bool)
        pairs = (
            [(languages[:, None] | languages).reshape(-1, len(languages))]
            if len(languages) <= 12
            else []
        )
        asked.append(
            Asked.of({}, [languages, *pairs] if phones.sharing == "tagged" else [], len(languages))
        )
    return asked
