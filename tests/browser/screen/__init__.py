"""The Explorer in a plain Chromium page, and the checks of its layout."""
