"""Filtering and colouring studies by a study column, and its distribution by comparison."""

import re
from functools import partial
from typing import Any, override

from mmtc_widgets.analysis.consistency.transitivity import (
    MISSING_LABEL,
    is_numeric_column,
)
from mmtc_widgets.analysis.consistency.transitivity_table import assess_transitivity
from mmtc_widgets.network import Network
from mmtc_widgets.network.drafts import Drafts, StudyFilter
from mmtc_widgets.session import SessionSnapshot
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.study_filters import apply_filter, format_category, get_active_filters
from mmtc_widgets.widgets.ui import Ui

_YEAR_PATTERN = re.compile(r"(?<!\d)(19|20)\d\d(?!\d)")
_MAX_CATEGORIES = 20


class Columns(Panel):
    """Filter studies by a study column. A filter is an edit, so it is undone and saved."""

    identifier = "Columns"
    needs_fit = False
    streams = False

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        network = live.network
        if not network.study_columns:
            self._render_empty_state(ui, network)
            return
        with ui.row():
            names = sorted(network.study_columns, key=lambda name: _is_identifier(network, name))
            column = ui.select("column", "Column", names, help="Something known of each study.")
            ui.toggle(
                "colour",
                "Colour the network by it",
                live.state.view.get("colour_by") == column,
                help="Colour the studies under Network by this column.",
                on_change=lambda on: self.session.set_view("colour_by", column if on else ""),
            )
            ui.button(
                "remove",
                "Remove",
                partial(self._remove_column, column),
                help="Delete this column and its filter. Undo brings them back.",
            )
        filters = get_active_filters(network, Drafts.from_dict(live.state.drafts))
        condition = filters.get(column, StudyFilter())
        if is_numeric_column(network, column):
            self._render_range(ui, network, column, condition)
        elif len(set(network.column(column).values())) <= _MAX_CATEGORIES:
            self._render_categories(ui, network, column, condition)
        else:
            ui.note(f"“{column}” has too many different texts to compare or filter by.")
            return
        ui.result(assess_transitivity(network, column))

    def _render_empty_state(self, ui: Ui, network: Network) -> None:
        ui.text(
            "These data have no study columns, such as a year or a risk of bias. Add one in the "
            "table, or open a file that has them."
        )
        matches = {study: _YEAR_PATTERN.search(study) for study in network.studies}
        years = {study: int(match[0]) for study, match in matches.items() if match}
        if 2 * len(years) > len(network.studies):
            ui.button(
                "years",
                "Take years from names",
                lambda: self.session.edit(
                    "Add year", network=self.network.set_column("year", years)
                ),
                help="Add a column called year, read from each study's name.",
            )

    def _render_categories(
        self, ui: Ui, network: Network, column: str, condition: StudyFilter
    ) -> None:
        categories = sorted(set(map(format_category, network.column(column).values())))

        def keep_categories(kept: list[str]) -> None:
            excluded = tuple(category for category in categories if category not in kept)
            self._update_filter(column, low=None, high=None, excluded=excluded)

        ui.choices(
            "keep",
            "Keep studies with",
            {category: category or MISSING_LABEL for category in categories},
            [category for category in categories if category not in condition.excluded],
            help="Untick a value to switch its studies off.",
            on_change=keep_categories,
        )

    def _render_range(self, ui: Ui, network: Network, column: str, condition: StudyFilter) -> None:
        values = list(network.column(column).values())
        numbers = [float(value) for value in values if value is not None]
        help = "Studies outside the range are switched off."
        with ui.row():
            ui.number(
                "low",
                "Keep from",
                min(numbers) if condition.low is None else condition.low,
                help=help,
                on_change=lambda low: self._update_filter(column, low=low),
            )
            ui.number(
                "high",
                "to",
                max(numbers) if condition.high is None else condition.high,
                help=help,
                on_change=lambda high: self._update_filter(column, high=high),
            )
            if missing_count := values.count(None):
                ui.toggle(
                    "blank",
                    f"and the {missing_count} with no value",
                    "" not in condition.excluded,
                    help="Keep the studies for which this column is empty.",
                    on_change=lambda keep: self._update_filter(
                        column, excluded=() if keep else ("",)
                    ),
                )

    def _update_filter(self, column: str, **changes: Any) -> None:
        state = self.session.state
        drafts = Drafts.from_dict(state.drafts)
        condition = get_active_filters(state.network, drafts).get(column, StudyFilter())
        network, drafts = apply_filter(state.network, drafts, column, condition._replace(**changes))
        self.session.edit(f"Filter by {column}", network=network, drafts=drafts.to_dict())

    def _remove_column(self, column: str) -> None:
        state = self.session.state
        drafts = Drafts.from_dict(state.drafts)
        network, drafts = apply_filter(state.network, drafts, column, StudyFilter())
        network = network.remove_column(column)
        self.session.edit(f"Remove {column}", network=network, drafts=drafts.to_dict())


def _is_identifier(network: Network, column: str) -> bool:
    """Return whether a column only identifies each study, and so is listed last."""
    if column.casefold() == "id":
        return True
    category_count = len(set(network.column(column).values()))
    return category_count > _MAX_CATEGORIES and not is_numeric_column(network, column)
