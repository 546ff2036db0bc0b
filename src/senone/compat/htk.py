"""Carrying models to and from HTK."""

from senone.compat.htk_export import export
from senone.compat.htk_import import HtkModel, from_records, load
from senone.compat.htk_phones import htk_names

__all__ = ["HtkModel", "export", "from_records", "htk_names", "load"]
