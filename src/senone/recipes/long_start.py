"""A first model for cutting long recordings, so that those can be trained on."""

from __future__ import annotations

from dataclasses import replace

from senone.errors import require
from senone.model import Model
from senone.progress import SILENT, Progress
from senone.recipes.openings import opening_parts
from senone.recipes.speech import Speech
from senone.recipes.stages import Plan, run_stages
from senone.recipes.training_set import TrainingSet, usable
from senone.recipes.workers import Workers
from senone.search.two_pass import LONG

# In frames: the least that a first model can be made from, short utterances that are enough for
# it, and the most that it uses.
_LEAST, _ENOUGH, _MOST = 2_000, 30_000, 200_000
_MOST_OPENINGS = 8


def seed_model(speech: Speech, blank: Model, jobs: int, progress: Progress) -> Model:
    """Triphones from the short utterances or, with too few, from the long ones' openings too."""
    short = [r for r in speech.recordings if r.duration <= LONG]
    known = replace(speech, recordings=short, failures={}, means=dict(speech.means))
    progress.note("Training a first model, to cut the long recordings with")
    if sum(recording.length for recording in short) < _ENOUGH:
        long = [r for r in speech.recordings if r.duration > LONG]
        for part in opening_parts(long[:: len(long) // _MOST_OPENINGS + 1], blank, jobs):
            known.recordings.append(part)
            known.means[part.speaker] = blank.front_end.mean([part.cepstra])
    require(
        sum(recording.length for recording in known.recordings) >= _LEAST,
        "no long recording's first minutes could be matched to its transcript; check that they "
        "begin together, or add a few minutes of short utterances",
    )
    data = TrainingSet(usable(known, blank, len(blank.words.words), SILENT), Workers(jobs))
    return run_stages(Plan("tri"), "auto", data.subset(_MOST), blank, known.means, SILENT)
