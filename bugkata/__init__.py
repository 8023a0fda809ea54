"""Katas that score a test suite by the bugs it catches.

The `bugkata` command, its JSON and its file formats are the public interface.
Every module in this package is internal and may change in any release.
"""

__version__ = "3.0.0"
