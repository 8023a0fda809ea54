"""Moved to bugkata.suite.folder."""

from bugkata.suite.folder import PytestConfig, is_checkout, is_test_file, suite_root
from bugkata.suite.folder import pytest_config as find

__all__ = ["PytestConfig", "find", "is_checkout", "is_test_file", "suite_root"]
