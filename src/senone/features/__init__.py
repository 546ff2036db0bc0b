"""The front end: from samples to the frames that a model scores."""

from senone.features.front_end import FrontEnd, Projection, deltas, splice
from senone.features.mfcc import Mfcc

__all__ = ["FrontEnd", "Mfcc", "Projection", "deltas", "splice"]
