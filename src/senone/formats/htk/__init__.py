"""HTK's files, as plain records: model sets, lists, trees, dictionaries and parameter files."""

from senone.formats.htk.lists import dictionary_text, read_tied_list, tied_list_text
from senone.formats.htk.model_writer import models_text
from senone.formats.htk.models import Gaussian, Hmm, ModelSet, State, read_models
from senone.formats.htk.parameters import Parameters, read_parameters, write_parameters
from senone.formats.htk.trees import Forest, Node, Tree, read_trees, trees_text

__all__ = [
    "Forest",
    "Gaussian",
    "Hmm",
    "ModelSet",
    "Node",
    "Parameters",
    "State",
    "Tree",
    "dictionary_text",
    "models_text",
    "read_models",
    "read_parameters",
    "read_tied_list",
    "read_trees",
    "tied_list_text",
    "trees_text",
    "write_parameters",
]
