"""Moved to bugkata.grade.runs."""

from bugkata.grade.runs import arcs_in_text as listing_arcs
from bugkata.grade.runs import baseline_of, stage_files, stage_reference, subject_of, trial_of
from bugkata.grade.runs import coverage_in_text as listing_coverage

__all__ = [
    "baseline_of",
    "listing_arcs",
    "listing_coverage",
    "stage_files",
    "stage_reference",
    "subject_of",
    "trial_of",
]
