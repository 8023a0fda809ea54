"""Sorting a download into submissions, and unpacking each."""
