"""The report of a fit: its sections, as an HTML page that prints and as a workbook."""
