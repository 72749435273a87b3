"""A progress bar for slow calls."""

import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager

# The text bar: a widget would leave an empty output in a saved notebook.
lazy from tqdm import tqdm

_DELAY_SECONDS = 2  # a call that ends sooner prints nothing
_BAR_FORMAT = "{desc} {bar:20} {n_fmt}/{total_fmt} [{elapsed}]"


@contextmanager
def show_progress_bar(label: str, show: bool = True) -> Generator[Callable[[int, int], None]]:
    """Show a text progress bar once the block has run for two seconds.

    A file or a pipe gets none, since it would keep every redraw.

    Parameters
    ----------
    label
        Text before the bar.
    show
        False disables the bar.

    Yields
    ------
    callable
        Updates the bar, given the completed count and the total count.
    """
    is_notebook = "ipykernel" in sys.modules
    file = sys.stdout if is_notebook else sys.stderr  # notebooks show stderr in red
    with tqdm(
        desc=label,
        disable=not (show and (is_notebook or file.isatty())),
        delay=_DELAY_SECONDS,
        leave=False,
        file=file,
        bar_format=_BAR_FORMAT,
        miniters=0,
    ) as progress_bar:

        def report_progress(completed_count: int, total_count: int) -> None:
            progress_bar.total = total_count
            progress_bar.update(completed_count - progress_bar.n)

        yield report_progress
