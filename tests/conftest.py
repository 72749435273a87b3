"""What every test shares: outside data, seeded property tests, and no skipping in CI."""

import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
gc.set_threshold(200_000)  # at the default, collections take a tenth of the tests' time


@pytest.fixture(scope="session")
def data_directory():
    """Return the directory of networks and files whose licences keep them out of the repository."""
    directory = os.environ.get("MMTC_TEST_DATA")
    if not directory:
        pytest.skip("MMTC_TEST_DATA does not name the directory of data that cannot be distributed")
    return Path(directory)


def pytest_collection_modifyitems(items):
    """Start the longest modules first, so that no worker is left to run one alone."""
    longest = ("test_notebooks.py", "test_calibration.py", "test_sampling.py")
    longest += ("test_export_panel.py", "test_grid.py")
    items.sort(key=lambda item: item.path.name not in longest)


def _fail_if_skipped_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"No test may skip in CI: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped_in_ci((yield))
