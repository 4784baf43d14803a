"""Compares runs on the questions that all of them were asked."""

from bench.report.causes import open_runs
from bench.report.comparison import Comparison, compare
from bench.report.pages import write_pages
from bench.report.table import markdown

__all__ = ["Comparison", "compare", "markdown", "open_runs", "write_pages"]
