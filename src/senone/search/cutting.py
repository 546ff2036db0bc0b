"""Cutting a long recording, and its transcript with it, into parts that are searched apart."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np

from senone.arrays import Ints
from senone.errors import InputError, require
from senone.model import Model
from senone.parallel import each
from senone.search.decoder import Decoding
from senone.search.recording import Recording
from senone.search.speakers import unadapted
from senone.search.spotting import Heard, agreements, biased_decoder, hear
from senone.search.turns import quiet_places, speakers_of
from senone.search.viterbi import too_long

# In frames: the stretches that are recognised; a part's least and usual most; a pause that always
# makes a cut; and a stretch with no cut in it that is too long to search.
_STRETCH = (1000, 2000)
_SHORTEST, _LONGEST = 200, 2000
_CLEAR_PAUSE = 25
_HOPELESS = 60_000
# So many words in a row are not recognised as they are written by chance.
_LEAST_RUN = 4


def cut(model: Model, recording: Recording, jobs: int | None) -> list[Recording]:
    """The parts, in order. If their voices differ, each has a speaker of its own."""
    mfcc, cepstra = model.front_end.mfcc, recording.cepstra
    if recording.tokens:
        bounds = _anchors(model, recording, jobs)
    else:
        bounds = [(frame, 0) for frame in quiet_places(cepstra, 400, 1500)]
    parts = [
        recording.part(a, b, recording.tokens[i:j], mfcc) for (a, i), (b, j) in pairwise(bounds)
    ]
    speakers = speakers_of([part.cepstra for part in parts]).tolist()
    if not max(speakers):
        return parts
    names = (f"{recording.id} speaker {number + 1}" for number in speakers)
    return [replace(part, speaker=name) for part, name in zip(parts, names, strict=True)]


def _anchors(model: Model, recording: Recording, jobs: int | None) -> list[tuple[int, int]]:
    """Frames at which to cut, each with the number of words before it."""
    written = model.compiler.pronunciations.word_numbers(recording.tokens)
    require(3 * len(written) <= recording.length, too_long(3 * len(written), recording.length))
    heard = _recognise(model, recording, written, jobs)
    runs = [run for run in agreements(written, heard.words) if run[2] >= _LEAST_RUN]
    pairs = [(a + k, b + k) for a, b, length in runs for k in range(1, length)]
    words, places = np.array(pairs, int).reshape(-1, 2).T
    frames = (heard.ends[places - 1] + heard.starts[places]) // 2
    pauses = heard.starts[places] - heard.ends[places - 1]

    bounds, waiting = [(0, 0)], [(0, recording.length, len(written))]
    while waiting:
        start, end, last_word = waiting.pop()
        first, last = np.searchsorted(frames, [start + _SHORTEST, end - _SHORTEST])
        if first < last and (end - start > _LONGEST or pauses[first:last].max() >= _CLEAR_PAUSE):
            # Among equal pauses, the one nearest the middle keeps the halves even.
            off_centre = abs(frames[first:last] - (start + end) / 2) / (end - start)
            best = first + int((pauses[first:last].clip(0, 100) - off_centre).argmax())
            waiting += [(frames[best], end, last_word), (start, frames[best], words[best])]
            continue
        seconds = [round(frame * recording.duration / recording.length) for frame in (start, end)]
        require(
            end - start < _HOPELESS or last_word - bounds[-1][1] < 500,
            "from {} s to {} s, the speech matches none of the transcript".format(*seconds),
        )
        bounds.append((int(end), int(last_word)))
    return bounds


def _recognise(model: Model, recording: Recording, written: Ints, jobs: int | None) -> Heard:
    decoder = biased_decoder(model, [written], settings=Decoding(beam=9, max_active=600))
    front_end, cepstra, speaker = model.front_end, recording.cepstra, unadapted(model)

    def recognise(span: tuple[int, int]) -> Heard | None:
        # Speakers may change, so each stretch has its own mean.
        own = cepstra[slice(*span)]
        with suppress(InputError):
            heard = hear(decoder, front_end.projection(own, front_end.mean([own])), speaker, False)
            return heard._replace(starts=heard.starts + span[0], ends=heard.ends + span[0])
        return None

    stretches = each(recognise, list(pairwise(quiet_places(cepstra, *_STRETCH))), jobs)
    nothing = Heard(none := np.zeros(0, int), none, none, np.zeros(0))
    return Heard(*map(np.concatenate, zip(nothing, *filter(None, stretches), strict=True)))
