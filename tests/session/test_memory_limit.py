"""MEM_LIMIT, as hubs and their administrators write it."""

import math

import pytest

from mmtc_widgets.session.memory_limit import read_memory_limit


@pytest.mark.parametrize(
    ("text", "expected_bytes"),
    [
        ("2147483648", 2**31),
        ("2G", 2**31),
        ("2Gi", 2**31),
        (" 2 gb ", 2**31),
        ("1.5G", 3 * 2**29),
        ("512M", 2**29),
        ("2e9", 2 * 10**9),
        ("1", 1),
        ("0", math.inf),
        ("", math.inf),
    ],
)
def test_a_size_is_converted_to_bytes(monkeypatch, text, expected_bytes):
    monkeypatch.setenv("MEM_LIMIT", text)
    assert read_memory_limit() == expected_bytes


@pytest.mark.parametrize("text", ["None", "-1", "2X", "nan"])
def test_other_text_is_ignored_with_a_warning(monkeypatch, text):
    monkeypatch.setenv("MEM_LIMIT", text)
    with pytest.warns(UserWarning, match=f"MEM_LIMIT='{text}' is ignored"):
        assert read_memory_limit() == math.inf
