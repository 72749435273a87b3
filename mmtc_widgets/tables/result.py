"""The one result type, which the screen, downloads, reports and scripts all render."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from pandas.util import hash_pandas_object

from mmtc_widgets.charts.axis_cache import AxisCache, use_axis_cache
from mmtc_widgets.charts.base import Chart
from mmtc_widgets.model.selection.setting import describe_selection
from mmtc_widgets.network import Labels, format_unknown_name
from mmtc_widgets.tables.call import Call
from mmtc_widgets.tables.covariate_notes import describe_covariates
from mmtc_widgets.tables.display import DisplayTable, apply_layout, display_frame
from mmtc_widgets.tables.export import escape_formulas
from mmtc_widgets.tables.formatting import (
    render_frame_html,
    render_paragraphs_html,
    render_result_html,
    render_table_html,
)
from mmtc_widgets.tables.layout import DisplayRows, Layout
from mmtc_widgets.tables.provenance import Provenance, format_provenance, get_provenance
from mmtc_widgets.tables.scales import LOG_PREFIX, SCALE_COLUMN

type ChartBuilder = Callable[..., Chart]
"""Called as `builder(rows, **options)`, with the rows that a result still holds, in their order."""

_MAX_LOG_RATIO = 300.0  # below the overflow of exp, and of its square in an SD


@dataclass(frozen=True, eq=False)
class _Description:
    """What a result holds besides its values. `create_result` documents the fields."""

    title: str = ""
    notes: tuple[str, ...] = ()
    provenance: frozenset[Provenance] = frozenset()
    call: Call | None = None
    scales: Mapping[str, str] = field(default_factory=dict)
    effect_columns: tuple[str, ...] = ()
    log_only_columns: tuple[str, ...] = ()
    chart_builder: ChartBuilder | None = None
    chart_rows: pd.DataFrame | None = None
    layout: Layout = ()
    display_rows: DisplayRows | None = None
    labels: Labels = field(default_factory=Labels)
    original_rows: pd.DataFrame | None = None

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Omit the closures, which cannot be pickled, and the call's posterior."""
        omitted = dict.fromkeys(("chart_builder", "chart_rows", "call", "display_rows"))
        return {**vars(self), **omitted, "layout": ()}


class Result(pd.DataFrame):
    """A DataFrame with its scales, provenance, notes, chart and the call that made it.

    Sorting or filtering the rows keeps all of these but the call, and `select_rows` keeps that too.
    A table whose columns or values have changed keeps the provenance and the notes only.
    """

    _metadata = ["_description"]  # noqa: RUF012 (pandas declares it as an instance attribute)
    _description = _Description()

    @property
    def _constructor(self) -> type[Result]:
        return Result

    def __finalize__(self, other: Any, method: str | None = None, **options: Any) -> Self:
        """Pass the provenance of every input on to a concatenation or a merge."""
        super().__finalize__(other, method, **options)  # type: ignore[misc]
        inputs = [each for each in getattr(other, "input_objs", ()) if isinstance(each, Result)]
        if inputs:
            labels = frozenset(label for each in inputs for label in each.provenance)
            self._description = _Description(provenance=labels)
        return self

    @property
    def title(self) -> str:
        """The heading under which a report shows the result."""
        return self._description.title

    @property
    def provenance(self) -> frozenset[Provenance]:
        """The labels, such as "Includes imagined trials", that every rendering carries."""
        return self._description.provenance

    @property
    def remarks(self) -> tuple[str, ...]:
        """The notes without the provenance, for renderings that show the provenance apart."""
        return self._description.notes

    @property
    def notes(self) -> tuple[str, ...]:
        """The provenance, then the sentences that explain or qualify the values."""
        label = format_provenance(self.provenance)
        return (f"{label}.", *self.remarks) if label else self.remarks

    @property
    def call(self) -> Call | None:
        """The public call that reproduces the result; None once its rows have changed."""
        return self._description.call if self._is_unchanged() else None

    @property
    def scales(self) -> dict[str, str]:
        """The scale of each column that has one. The column `scale` gives it row by row."""
        description = self._description
        if self._find_original_positions() is None:
            return {}
        by_row = dict.fromkeys(self[SCALE_COLUMN]) if SCALE_COLUMN in self.columns else {}
        columns = (*description.effect_columns, *description.log_only_columns) if by_row else ()
        return {**dict.fromkeys(columns, " or ".join(by_row)), **description.scales}

    @property
    def has_chart(self) -> bool:
        """Whether `chart` has anything to draw."""
        return (
            self._description.chart_builder is not None
            and not self.empty
            and self._find_original_positions() is not None
        )

    def chart(self, *, axes: AxisCache | None = None, **options: Any) -> Chart:
        """Draw the rows, with the provenance and the notes as the caption of saved files.

        Parameters
        ----------
        axes : AxisCache, optional
            Keeps the axes of an earlier drawing. `Ui.result` supplies it.
        **options
            The chart's own options. Most charts take a `width` and a `height` in pixels.
        """
        description, positions = self._description, self._find_original_positions()
        if description.chart_builder is None or description.chart_rows is None:
            raise ValueError("This table has no chart.")
        if positions is None:
            raise ValueError(
                "This table has no chart, because its columns or values have changed. "
                "Sorting and filtering rows keep the chart."
            )
        rows = description.chart_rows.iloc[positions].reset_index(drop=True)
        builder = partial(description.chart_builder, rows, **options)

        def build_chart(**overrides: Any) -> Chart:
            with use_axis_cache(axes):
                return builder(**overrides)

        chart = replace(build_chart(), rebuild=lambda width: build_chart(width=width))
        return chart.with_caption(format_provenance(self.provenance), self.remarks)

    def to_ratios(self) -> Result:
        """Return the result with log ratios exponentiated, as its chart shows them.

        Differences are unchanged. Columns that exist only on the log scale, such as a mean and an
        SD, are dropped. Parameters, traces and funnel plots stay on the log scale.
        """
        description, positions = self._description, self._find_original_positions()
        if positions is None:
            raise ValueError("Call to_ratios() before changing the table's columns or values.")
        frame, scales = pd.DataFrame(self), dict(description.scales)
        is_log = {
            column: pd.Series(scales.get(column) or frame[SCALE_COLUMN], frame.index, dtype="str")
            .str.startswith(LOG_PREFIX)
            .to_numpy(bool)
            for column in description.effect_columns
        }
        if not any(rows.any() for rows in is_log.values()):
            return self
        frame = frame.drop(columns=list(description.log_only_columns))
        for column, is_log_row in is_log.items():
            values = frame[column].to_numpy(float)
            ratios = np.where(np.isposinf(values), values, np.exp(values.clip(max=_MAX_LOG_RATIO)))
            frame[column] = np.where(is_log_row, ratios, values)
            if column in scales:
                scales[column] = scales[column].removeprefix(LOG_PREFIX)
        if is_log.keys() - scales.keys():
            frame[SCALE_COLUMN] = frame[SCALE_COLUMN].str.removeprefix(LOG_PREFIX)
        chart_rows, call = description.chart_rows, self.call
        return _attach_description(
            frame,
            replace(
                description,
                scales=scales,
                log_only_columns=(),
                chart_rows=None if chart_rows is None else chart_rows.iloc[positions],
                call=call and Call.to_method(call, "to_ratios"),
            ),
        )

    def select_rows(self, **values: Any) -> Result:
        """Return the rows that have the listed values, in their order, with a call to repeat it.

        Parameters
        ----------
        **values
            For each column, one value or a list, such as `outcome="pain", treatment=["B", "A"]`.
            Rows are sorted by the first column named, then by the next.
        """
        description, positions = self._description, self._find_original_positions()
        if positions is None:
            raise ValueError("Call select_rows() before changing the table's columns or values.")
        frame = pd.DataFrame(self)
        sort_keys, options = [np.arange(len(frame))], {}
        for column, given in reversed(values.items()):
            if column not in frame.columns:
                raise ValueError(format_unknown_name("column", column, list(frame.columns)))
            is_list = is_list_like(given)
            listed = list(dict.fromkeys(given)) if is_list else [given]
            options[column] = listed if is_list else given
            sort_keys.append(pd.Index(listed).get_indexer(pd.Index(frame[column])))
        order = np.lexsort(sort_keys)
        order = order[np.min(sort_keys, axis=0)[order] >= 0]
        chart_rows, call = description.chart_rows, self.call
        return _attach_description(
            frame.iloc[order],
            replace(
                description,
                chart_rows=None if chart_rows is None else chart_rows.iloc[positions].iloc[order],
                call=call and Call("select_rows", call, (), {key: options[key] for key in values}),
            ),
        )

    def to_display(self, max_rows: int | None = None) -> DisplayTable:
        """Return the table that readers see: labels, headings in words, and intervals as text.

        Log ratios are shown as ratios. A table whose columns or values have changed is displayed
        under its own column names.

        Parameters
        ----------
        max_rows : int, optional
            The number of leading rows to display; by default all.
        """
        if not self.has_layout:
            return display_frame(self, max_rows=max_rows)
        ratios = self.to_ratios()
        description, frame = ratios._description, pd.DataFrame(ratios)
        return apply_layout(
            description.display_rows(frame) if description.display_rows else frame,
            description.layout,
            labels=description.labels,
            scales=description.scales,
            keeps_order=self._is_reordered(),
            max_rows=max_rows,
        )

    @property
    def has_layout(self) -> bool:
        """Whether `to_display` follows a declared layout, which changed values no longer do."""
        original = self._description.original_rows
        return (
            bool(self._description.layout)
            and original is not None
            and self.columns.equals(original.columns)
            and self.index.name == original.index.name
            and self._find_original_positions() is not None
        )

    def _is_reordered(self) -> bool:
        positions = self._find_original_positions()
        return isinstance(positions, list) and positions != sorted(positions)

    def to_annotated_frame(self) -> pd.DataFrame:
        """Return the values with the columns that a file needs to stand alone.

        `provenance` is on every row, so that it survives a filter. `notes` is on the first row,
        and starts with the scales that no `scale` column gives. Empty columns are omitted.
        """
        frame = pd.DataFrame(self)
        scales = self.describe_scales(self._description.scales)
        notes = " ".join(filter(None, [scales, *self.remarks]))
        annotations = {
            "provenance": [format_provenance(self.provenance)] * len(frame),
            "notes": [notes, *[""] * len(frame)][: len(frame)],
        }
        for name, values in annotations.items():
            if any(values):
                frame.insert(len(frame.columns), name, values, allow_duplicates=True)
        return frame

    def describe_scales(self, columns: Iterable[str] | None = None) -> str:
        """Return a sentence that names the scale of each column.

        It repeats the column `scale`, which a wide table scrolls out of view.

        Parameters
        ----------
        columns : iterable of str, optional
            The columns to describe; by default all.
        """
        scales = self.scales
        row_scale = self._describe_row_scales() if scales and SCALE_COLUMN in self.columns else ""
        columns_by_scale: dict[str, list[str]] = {}
        for column in self.columns if columns is None else columns:
            if column in scales and scales[column] != column:
                scale = self._description.scales.get(column, row_scale)
                columns_by_scale.setdefault(scale, []).append(column)
        parts = [f"{scale} ({', '.join(names)})" for scale, names in columns_by_scale.items()]
        return f"Scale: {'; '.join(parts)}." if parts else ""

    def _describe_row_scales(self) -> str:
        """Return the values of the column `scale`, each with its outcomes if these determine it."""
        frame, scales = pd.DataFrame(self), list(dict.fromkeys(self[SCALE_COLUMN]))
        if len(scales) > 1 and "outcome" in frame.columns:
            pairs = frame.drop_duplicates(["outcome", SCALE_COLUMN])
            if pairs["outcome"].is_unique:
                groups = pairs.groupby(SCALE_COLUMN, sort=False)["outcome"]
                return ", ".join(f"{scale} for {' and '.join(names)}" for scale, names in groups)
        return " or ".join(scales)

    def to_csv(self, *arguments: Any, **options: Any) -> Any:
        """Write `to_annotated_frame()`, with names such as "=A1" kept as text in a spreadsheet.

        Parameters
        ----------
        *arguments, **options
            As for `DataFrame.to_csv`.
        """
        return escape_formulas(self.to_annotated_frame()).to_csv(*arguments, **options)

    def _is_unchanged(self) -> bool:
        original = self._description.original_rows
        return original is not None and original.equals(pd.DataFrame(self))

    def _find_original_positions(self) -> slice | list[int] | None:
        """Return each row's position among the original rows, or None if a value has changed."""
        original = self._description.original_rows
        if self._is_unchanged():
            return slice(None)
        if original is None or not self.columns.is_unique:
            return None
        if not original.columns.isin(self.columns).all():
            return None
        hashes = hash_pandas_object(original, index=False).tolist()
        position_by_hash = dict(zip(hashes, range(len(hashes)), strict=True))
        current = hash_pandas_object(pd.DataFrame(self)[original.columns], index=False).tolist()
        if not position_by_hash.keys() >= set(current):
            return None
        return [position_by_hash[each] for each in current]

    def _repr_html_(self) -> str:
        chart = (
            self.chart().with_caption(format_provenance(self.provenance))
            if self.has_chart
            else None
        )
        values = render_paragraphs_html([self.describe_scales()])
        values += render_frame_html(pd.DataFrame(self))
        if self.has_layout and not self.empty:
            table = self.to_display(pd.get_option("display.max_rows")).drop_details()
            summary = "<summary>The DataFrame, with every column</summary>"
            values = f"{render_table_html(table)}<details>{summary}{values}</details>"
        return render_result_html(chart, self.notes, values)

    def __repr__(self) -> str:
        """Return the values, then the notes."""
        return "\n".join([repr(pd.DataFrame(self)), *self.notes])


class ShownResult(NamedTuple):
    """A result as a panel shows it, with the options of its chart."""

    result: Result
    chart_options: dict[str, Any]


def create_result(
    frame: pd.DataFrame,
    *,
    title: str,
    call: Call,
    notes: Iterable[str] = (),
    provenance: Iterable[Provenance] = (),
    scales: Mapping[str, str] | None = None,
    effect_columns: Iterable[str] = (),
    log_only_columns: Iterable[str] = (),
    chart: ChartBuilder | None = None,
    chart_rows: pd.DataFrame | None = None,
    layout: Layout = (),
    display_rows: DisplayRows | None = None,
    states_covariates: bool = True,
) -> Result:
    """Describe a table of values as a result.

    Parameters
    ----------
    frame : DataFrame
        The values. If it holds effects, it has the column that `add_effect_scale` adds.
    title : str
        The heading in a report.
    call : Call
        The public call that gives this result. The provenance of its networks and posteriors is
        added, and so are the warnings of the posterior whose method it is.
    notes : iterable of str
        Sentences that explain or qualify the values.
    provenance : iterable of Provenance
        Labels that do not follow from `call`, such as `Provenance.APPROXIMATE`.
    scales : mapping, optional
        The scale of each other numeric column whose name does not give it, such as
        `{"p_best": "probability"}`.
    effect_columns : iterable of str
        The columns that `Result.to_ratios` exponentiates: medians, limits and true values. Each is
        on the row's `scale`, unless `scales` names it. Columns that `frame` lacks are ignored.
    log_only_columns : iterable of str
        The columns on the row's `scale` that `Result.to_ratios` drops: means and SDs.
    chart : callable, optional
        Called as `chart(rows, **options)` when the chart is requested.
    chart_rows : DataFrame, optional
        The chart's input, one row for each row of `frame`; by default `frame` itself. The chart
        gets the rows that remain after sorting and filtering, unaffected by `to_ratios`.
    layout : sequence of Column and Interval
        The table that readers see on screen, in a notebook and in a report. By default it has
        every column, under its own name.
    display_rows : callable, optional
        Derives the rows that `layout` refers to from the values after `to_ratios`.
    states_covariates : bool
        Whether the notes start with the covariates' values, if the call is a method of a
        meta-regression. False suits a result that does not depend on them.
    """
    frame = pd.DataFrame(frame)
    if chart_rows is not None and len(chart_rows) != len(frame):
        raise ValueError(f"chart_rows has {len(chart_rows)} rows, and frame has {len(frame)}.")
    effect_columns = tuple(name for name in effect_columns if name in frame.columns)
    if set(effect_columns).difference(scales or {}) and SCALE_COLUMN not in frame.columns:
        raise ValueError(f"frame has effect_columns={effect_columns} but no column 'scale'.")
    labels = get_provenance(*call.find_sources())
    if not states_covariates:
        labels -= {Provenance.EXTRAPOLATED}
    elif call.receiver and not isinstance(call.receiver, Call):
        notes = [*describe_covariates(call.receiver), *notes]
        if (selection := call.receiver.model.selection) is not None:
            notes.insert(0, f"The fit assumes that {describe_selection(selection)}.")
    description = _Description(
        title=title,
        notes=tuple(dict.fromkeys(filter(None, [*_get_fit_warnings(call), *notes]))),
        provenance=labels.union(provenance),
        call=call,
        scales={name: scale for name, scale in (scales or {}).items() if name in frame.columns},
        effect_columns=effect_columns,
        log_only_columns=tuple(name for name in log_only_columns if name in frame.columns),
        chart_builder=chart,
        chart_rows=frame if chart_rows is None else chart_rows,
        layout=layout,
        display_rows=display_rows,
        labels=call.collect_labels(),
    )
    return _attach_description(frame, description)


def _attach_description(frame: pd.DataFrame, description: _Description) -> Result:
    # pandas copies on write, so changing the result in place leaves `original_rows` intact.
    result = Result(frame)
    result._description = replace(description, original_rows=frame)
    return result


def _get_fit_warnings(call: Call) -> list[str]:
    """Return the warnings of the posterior whose method is called."""
    posterior = call.find_root().receiver
    if isinstance(posterior, Call | None) or posterior.is_preview:
        return []
    diagnostics = posterior.diagnostics
    has_failed = diagnostics.finished and not diagnostics.converged
    return [*[diagnostics.message] * has_failed, *diagnostics.notes]
