"""The whole model as one immutable value, and its file."""

from senone.model.model import Model
from senone.model.record import Pass, TrainingRecord, TyingRecord

__all__ = ["Model", "Pass", "TrainingRecord", "TyingRecord"]
