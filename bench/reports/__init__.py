"""Compares runs on the questions that all of them were asked."""

from bench.reports.causes import open_runs
from bench.reports.comparison import Comparison, compare
from bench.reports.pages import write_pages
from bench.reports.table import markdown

__all__ = ["Comparison", "compare", "markdown", "open_runs", "write_pages"]
