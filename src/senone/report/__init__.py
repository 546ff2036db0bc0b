"""Looking into a model: why a context has its state, and a page that shows the whole."""

from senone.report.explanation import Explanation, contexts_in, explain
from senone.report.page import write_report

__all__ = ["Explanation", "contexts_in", "explain", "write_report"]
