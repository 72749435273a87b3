"""Fixtures for the readers' tests."""

import warnings

import pytest

from mmtc_widgets.readers import DataWarning


@pytest.fixture(autouse=True)
def _ignore_notices():
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        yield
