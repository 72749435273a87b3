"""Readers that turn files, pasted text and DataFrames into a `Network`.

`sources` yields a table of cells, `role_inference` gives each column a role, a module of `layouts`
converts the rows to entries, and `network.assembly` validates those.
"""

from mmtc_widgets.readers.options import ReadOptions
from mmtc_widgets.readers.reader import DataWarning, ParseResult, inspect_data, read_network
from mmtc_widgets.readers.sources import Source

__all__ = ["DataWarning", "ParseResult", "ReadOptions", "Source", "inspect_data", "read_network"]
