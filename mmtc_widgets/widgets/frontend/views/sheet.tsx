// The table editor. Tabulator renders cells and moves the selection; the kernel applies each edit.

import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import {
  type CellComponent,
  type ColumnDefinition,
  EditModule,
  FormatModule,
  FrozenColumnsModule,
  InteractionModule,
  KeybindingsModule,
  ResizeColumnsModule,
  ResizeTableModule,
  type RowComponent,
  SelectRangeModule,
  Tabulator,
} from "tabulator-tables";
import type { ViewProps } from "../protocol";
import { createFitter, createMeasure, type Measure, useElementSize, wrapText } from "../text";
import "tabulator-tables/dist/css/tabulator_simple.min.css";
import "./sheet.css";

Tabulator.registerModule([
  EditModule,
  FormatModule,
  FrozenColumnsModule,
  InteractionModule,
  KeybindingsModule,
  ResizeColumnsModule,
  ResizeTableModule,
  SelectRangeModule,
]);

const FONT_SIZE = 12;
const LINE_HEIGHT = 14;
/** A cell's padding and border, in each direction. */
const CELL_PADDING = 9;
const MAX_NAME_LINES = 3;
/** The least widths of the frozen study and treatment columns, and their greatest shares of the table's. */
const MIN_NAME_WIDTHS = [84, 84];
const MAX_NAME_SHARES = [0.27, 0.37];
const STUDY_COLUMN_WIDTH = 90;
const MIN_NUMBER_WIDTH = 56;
/** A grid's focusable children must be its row groups, which Tabulator puts one level deeper. */
const ROLES = {
  ".tabulator-header": "rowgroup",
  ".tabulator-header-contents": "presentation",
  ".tabulator-tableholder": "rowgroup",
  ".tabulator-table": "presentation",
};
/** Above this many changed rows, replacing all data is faster than updating each row. */
const MAX_ROW_UPDATES = 50;

/** An arm of the network, or the number of a row that is not part of it. */
type RowKey = [study: string, treatment: string] | number;
type Column = [field: string, name: string];
type Row = [key: RowKey, texts: string[], draftIndices: number[], marks: string];

interface Props {
  columns: Column[];
  /** Each column's title, and the label of its outcome if it has one. */
  headings: [title: string, outcome: string][];
  rows: Row[];
  /** The key of a new row to select, and the index of the column in which to start typing. */
  goTo: [key: number, column: number, eventCount: number] | null;
}

const isEqual = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

/** Tabulator parses titles as HTML and fields as paths, so users' text goes in neither. */
function createTextElement(text: string, className = "") {
  return Object.assign(document.createElement("div"), {
    textContent: text,
    title: text,
    className,
  });
}

/** Returns the widths of the name columns, and the fewest lines in which their names stay distinct. */
function layOutNames(rows: Row[], tableWidth: number, measure: Measure) {
  const names = MIN_NAME_WIDTHS.map((_, index) => [...new Set(rows.map((row) => row[1][index]))]);
  const widths = names.map((each, index) => {
    const needed = each.reduce((widest, name) => Math.max(widest, measure(name)), 0);
    const width = Math.min(needed + CELL_PADDING + 1, MAX_NAME_SHARES[index] * tableWidth);
    return Math.ceil(Math.max(width, MIN_NAME_WIDTHS[index]));
  });
  // Studies are many, so they are shortened only when they are shown.
  for (let lineCount = 1; ; lineCount++) {
    const fitters = names.map((each, index) =>
      createFitter(each, widths[index] - CELL_PADDING, lineCount, measure),
    );
    const isReadable = (name: string) => {
      const { text, isDistinct } = fitters[1](name);
      return lineCount > 1 ? isDistinct : text === name;
    };
    if (lineCount === MAX_NAME_LINES || names[1].every(isReadable))
      return { widths, fitters, rowHeight: lineCount * LINE_HEIGHT + CELL_PADDING };
  }
}

type NameLayout = ReturnType<typeof layOutNames>;

function defineColumns(props: Props, getNames: () => NameLayout, host: HTMLElement) {
  const { columns, headings } = props;
  const measure = createMeasure(host, FONT_SIZE);
  const measureBold = createMeasure(host, FONT_SIZE, 600);
  const isNumeric = columns.map(([field], index) => index > 1 && field !== "column");
  const listGroup = (index: number) =>
    [...columns.keys()].filter((k) => isNumeric[k] && columns[k][1] === columns[index][1]);
  const widths = headings.map(([title, outcome], index) => {
    if (index < 2) return getNames().widths[index];
    const titleWidth = Math.max(...title.split(" ").map(measure)) + CELL_PADDING + 1;
    if (!isNumeric[index]) return Math.ceil(Math.max(titleWidth, STUDY_COLUMN_WIDTH));
    // The group is wide enough for its outcome's label in a few lines.
    const groupWidth = measureBold(outcome) / MAX_NAME_LINES + CELL_PADDING;
    return Math.ceil(Math.max(titleWidth, MIN_NUMBER_WIDTH, groupWidth / listGroup(index).length));
  });
  const groupLines = headings.map(([, outcome], index) => {
    const group = isNumeric[index] ? listGroup(index) : [];
    const width = group.reduce((sum, k) => sum + widths[k], -CELL_PADDING);
    return group[0] === index ? wrapText(outcome, width, measureBold) : [];
  });
  const groupHeight = LINE_HEIGHT * Math.max(...groupLines.map((lines) => lines.length));
  return headings.map(([title, outcome], index): ColumnDefinition => {
    const startsGroup = !isNumeric[index] || groupLines[index].length > 0;
    const label = isNumeric[index] ? `${outcome}, ${title}` : title;
    return {
      title: "",
      field: `c${index}`,
      frozen: index < 2,
      resizable: "header",
      editor: "input",
      editorParams: { selectContents: true, elementAttributes: { "aria-label": label } },
      width: widths[index],
      cssClass: `mmtc-sheet-${isNumeric[index] ? "number" : "text"}${startsGroup ? " mmtc-sheet-starts" : ""}`,
      formatter: (cell) => {
        const [, , draftIndices]: Row = cell.getRow().getData().row;
        cell.getElement().classList.toggle("mmtc-sheet-draft", draftIndices.includes(index));
        // The table is one tab stop, or Tab would enter it at a cell that is not the selected one.
        cell.getElement().tabIndex = -1;
        const text = cell.getValue();
        const isResized = cell.getColumn().getWidth() > widths[index];
        if (index > 1 || isResized) return createTextElement(text);
        const shortened = getNames().fitters[index](text).text;
        return Object.assign(createTextElement(shortened, "mmtc-sheet-name"), {
          title: text,
        });
      },
      titleFormatter: () => {
        const header = document.createElement("div");
        const group = createTextElement(groupLines[index].join("\n"), "mmtc-sheet-outcome");
        group.style.height = `${groupHeight}px`;
        header.append(group, createTextElement(title, "mmtc-sheet-title"));
        return header;
      },
    };
  });
}

/** Tabulator's record for `rows[id]`. `first` is true in a study's first row. */
function buildRowData(rows: Row[], id: number) {
  const row = rows[id];
  const [key, texts] = row;
  return {
    id,
    row,
    first: typeof key === "number" || texts[0] !== rows[id - 1]?.[1][0],
    ...Object.fromEntries(texts.map((text, index) => [`c${index}`, text])),
  };
}

function buildBlankRow(key: number, columns: Column[]): Row {
  return [key, columns.map(() => ""), [], "new"];
}

function formatRow(component: RowComponent) {
  const { row, first } = component.getData();
  const [, , , marks]: Row = row;
  Object.assign(component.getElement().dataset, { marks, first });
}

/** The selected range. `bottom` and `right` are exclusive. */
function getSelection(table: Tabulator) {
  const range = table.getRanges()[0];
  if (!range) return undefined;
  return {
    top: range.getTopEdge(),
    bottom: range.getBottomEdge() + 1,
    left: range.getLeftEdge(),
    right: range.getRightEdge() + 1,
  };
}

function selectCell(table: Tabulator, cell: CellComponent) {
  table.getRanges()[0]?.setBounds(cell, cell);
}

/** Escapes text so that a spreadsheet reads it as one cell, and never as a formula. */
function escapeForSpreadsheet(text: string) {
  const escaped = /^[=+\-@]/.test(text) && Number.isNaN(+text) ? `'${text}` : text;
  return /["\t\n]/.test(escaped) ? `"${escaped.replaceAll('"', '""')}"` : escaped;
}

export default function Sheet({ props, send }: ViewProps<Props>) {
  const [search, setSearch] = useState("");
  const [table, setTable] = useState<Tabulator>();
  const [cancelCount, setCancelCount] = useState(0);
  const host = useRef<HTMLDivElement>(null);
  const searchBox = useRef<HTMLInputElement>(null);
  const rows = useMemo(() => {
    const query = search.trim().toLowerCase();
    const matches = props.rows.filter(([, [study, arm]]) =>
      `${study}\n${arm}`.toLowerCase().includes(query),
    );
    const studies = new Set(matches.map(([, [study]]) => study));
    return props.rows.filter(([key, [study]]) => typeof key === "number" || studies.has(study));
  }, [props, search]);
  const frame = useRef<HTMLDivElement>(null);
  const width = useElementSize(frame)?.[0];
  const names = useMemo(
    () => layOutNames(props.rows, width ?? 0, createMeasure(frame.current, FONT_SIZE)),
    [props, width],
  );
  /** What Tabulator displays, which lags behind `props` while a cell's editor is open. */
  const shown = useRef({
    columns: [] as Column[],
    /** What the columns' definitions depend on. */
    definition: [] as unknown[],
    names,
    rows: [] as Row[],
    goTo: String(props.goTo),
    send,
  }).current;
  shown.send = send;

  const isEditing = () => !!host.current?.querySelector(".tabulator-editing input");
  const getViewport = () => host.current?.querySelector(".tabulator-tableholder") as HTMLElement;
  const getKeys = (start: number, end: number) => shown.rows.slice(start, end).map(([key]) => key);
  const getCell = (grid: Tabulator, row: number, column: number) =>
    grid
      .getRow(Math.min(row, shown.rows.length - 1))
      .getCell(`c${Math.min(column, shown.columns.length - 1)}`);

  useLayoutEffect(() => {
    const grid = new Tabulator(host.current as HTMLElement, {
      height: "100%",
      rowHeight: names.rowHeight,
      selectableRange: 1,
      editTriggerEvent: "dblclick",
      rowFormatter: formatRow,
      columns: [],
      // Tab commits the open editor, and new data do not take the focus. The typings lack these.
      ...{
        selectableRangeBlurEditOnNavigate: true,
        selectableRangeCommitEditOnNavigate: true,
        selectableRangeAutoFocus: false,
      },
    });
    grid.on("tableBuilt", () => {
      const root = host.current as HTMLElement;
      root.querySelector(".tabulator-header")?.setAttribute("tabindex", "-1");
      for (const [selector, role] of Object.entries(ROLES))
        root.querySelector(selector)?.setAttribute("role", role);
      root.removeAttribute("aria-owns");
      root.ariaLabel = "Results by study and arm";
      setTable(grid);
    });
    // Tabulator takes a cell behind the frozen columns to be in view.
    grid.on("rangeChanged", (range) => {
      const index = range.getLeftEdge();
      if (index < 2 || index !== range.getRightEdge()) return;
      const preceding = grid.getColumns().slice(2, index);
      const offset = preceding.reduce((sum, column) => sum + column.getWidth(), 0);
      if (getViewport().scrollLeft > offset) getViewport().scrollLeft = offset;
    });
    // Props that arrived while the editor was open are applied once it has closed.
    grid.on("cellEditCancelled", () => setTimeout(() => setCancelCount((count) => count + 1)));
    grid.on("cellEdited", (cell) => {
      const { id, row } = cell.getRow().getData();
      const [key]: Row = row;
      const column = shown.columns[+cell.getField().slice(1)];
      shown.send({ action: "type", rows: [key], columns: [column], text: cell.getValue() });
      // The row now differs from the kernel's, so the reply must be rendered even if it is unchanged.
      shown.rows[id] = [key, [], [], ""];
    });
    return () => grid.destroy();
  }, []);

  useEffect(() => {
    if (!table || !width || isEditing()) return;
    const selection = shown.rows.length ? getSelection(table) : undefined;
    const selected = selection && table.getRow(selection.top).getData();
    const selectedKey: RowKey | undefined = selected?.row[0];
    // A selected row that `appendBlankRow` added stays until the kernel lists it.
    const isAhead =
      typeof selectedKey === "number" && selectedKey > (props.rows.at(-1)?.[0] as number);
    const nextRows = isAhead ? [...rows, buildBlankRow(selectedKey, props.columns)] : [...rows];
    const data = nextRows.map((_, id) => buildRowData(nextRows, id));
    const definition = [props.columns, props.headings, names.widths, names.rowHeight];
    const columnsChanged = !isEqual(definition, shown.definition);
    const changed = data.filter(({ id, row }) => !isEqual(row, shown.rows[id]));
    const addedCount = nextRows.length - shown.rows.length;
    const hadFocus = host.current?.contains(document.activeElement);
    const goTo = String(props.goTo) === shown.goTo ? null : props.goTo;
    // The selection follows its row, which moves up to its study when it becomes an arm.
    // Its treatment may have been typed as a name or as a label.
    const normalize = (texts: string[]) => texts.map((text) => text.trim().toLowerCase());
    const typed = selected && normalize([selected.c0, selected.c1]);
    const isSelectedArm = ([key, texts]: Row) =>
      typeof key !== "number" &&
      [key, texts.slice(0, 2)].some((each) => isEqual(normalize(each), typed));
    const byKey = nextRows.findIndex(([key]) => isEqual(key, goTo ? goTo[0] : selectedKey));
    const target = byKey < 0 && !goTo ? nextRows.findIndex(isSelectedArm) : byKey;
    Object.assign(shown, { columns: props.columns, rows: nextRows, goTo: String(props.goTo) });
    Object.assign(shown, { definition, names });
    table.options.rowHeight = names.rowHeight;
    // Data and selection are updated synchronously, so no keystroke reaches a reset selection.
    if (columnsChanged || addedCount < 0 || changed.length > MAX_ROW_UPDATES) {
      if (columnsChanged)
        table.setColumns(defineColumns(props, () => shown.names, host.current as HTMLElement));
      void table.replaceData(data);
      if (selection) selectCell(table, getCell(table, selection.top, selection.left));
    } else {
      for (const record of changed.slice(0, changed.length - addedCount)) {
        void table.getRow(record.id).update(record);
        table.getRow(record.id).reformat();
      }
      if (addedCount) void table.addData(data.slice(-addedCount));
    }
    if (target >= 0 && (goTo || target !== selection?.top)) {
      const viewport = getViewport();
      if (goTo) viewport.scrollLeft = 0;
      viewport.scrollTop = target * names.rowHeight - viewport.clientHeight / 2;
      selectCell(table, getCell(table, target, goTo?.[1] ?? selection?.left ?? 0));
    }
    if (goTo || hadFocus) getViewport().focus({ preventScroll: true });
  }, [table, rows, names, cancelCount]);

  /** Adds a row without waiting for the kernel, which takes any unknown number as a new row. */
  function appendBlankRow(grid: Tabulator) {
    const [lastKey] = shown.rows[shown.rows.length - 1];
    shown.rows.push(buildBlankRow((lastKey as number) + 1, shown.columns));
    void grid.addData([buildRowData(shown.rows, shown.rows.length - 1)]);
  }

  /** Tab wraps from a row's last cell to the next row, and Shift+Tab from its first to the previous. */
  function wrapSelection(event: KeyboardEvent) {
    const selection = table && event.key === "Tab" && getSelection(table);
    if (!selection) return;
    const lastColumn = shown.columns.length - 1;
    if (selection.left !== (event.shiftKey ? 0 : lastColumn)) return;
    event.stopPropagation();
    const row = selection.top + (event.shiftKey ? -1 : 1);
    // From the very first cell, the browser's default moves the focus out of the table.
    if (row < 0) return;
    event.preventDefault();
    const viewport = getViewport();
    viewport.focus({ preventScroll: true }); // commits the open editor
    if (row === shown.rows.length) appendBlankRow(table);
    const top = row * shown.names.rowHeight;
    viewport.scrollTop = Math.max(
      Math.min(viewport.scrollTop, top),
      top + shown.names.rowHeight - viewport.clientHeight,
    );
    viewport.scrollLeft = event.shiftKey ? viewport.scrollWidth : 0;
    selectCell(table, getCell(table, row, event.shiftKey ? lastColumn : 0));
  }

  function sendAction(action: string, overrides: object = {}) {
    const selection = table && getSelection(table);
    if (!selection) return;
    const { top, bottom, left, right } = selection;
    send({
      action,
      rows: getKeys(top, bottom),
      columns: shown.columns.slice(left, right),
      ...overrides,
    });
  }

  function handleKeyDown(event: KeyboardEvent) {
    const selection =
      table && !isEditing() && !(event.target instanceof HTMLInputElement) && getSelection(table);
    if (!selection || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Delete" || event.key === "Backspace") sendAction("type", { text: "" });
    else if (event.key === "Escape") searchBox.current?.focus();
    // The browser then delivers the character to the editor, replacing the cell's selected text.
    else if (event.key.length === 1 || event.key === "F2")
      getCell(table, selection.top, selection.left).edit(true);
  }

  function handlePaste(event: ClipboardEvent) {
    const selection = table && getSelection(table);
    const text = event.clipboardData?.getData("text/plain") ?? "";
    // An open editor takes a single value, but would join a block of cells into one text.
    if (!selection || (isEditing() && !/[\t\r\n]/.test(text.trim()))) return;
    event.preventDefault();
    if (isEditing()) getCell(table, selection.top, selection.left).cancelEdit();
    const rows = getKeys(selection.top, selection.top + text.split(/\r\n?|\n/).length);
    sendAction("paste", { text, rows, columns: shown.columns.slice(selection.left) });
  }

  function handleCopy(event: ClipboardEvent) {
    const selection = table && !isEditing() && getSelection(table);
    if (!selection) return;
    event.preventDefault();
    const { top, bottom, left, right } = selection;
    const lines = shown.rows.slice(top, bottom).map((_, offset) => {
      const cells = table
        .getRow(top + offset)
        .getCells()
        .slice(left, right);
      return cells.map((cell) => escapeForSpreadsheet(cell.getValue())).join("\t");
    });
    event.clipboardData?.setData("text/plain", lines.join("\n"));
  }

  const renderButton = (label: string, help: string, onClick: () => void) => (
    <button type="button" class="mmtc-button" title={help} data-help={help} onClick={onClick}>
      {label}
    </button>
  );
  return (
    <div class="mmtc-sheet">
      <div class="mmtc-toolbar">
        <input
          ref={searchBox}
          type="search"
          aria-label="Find a study or treatment"
          placeholder="Find…"
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
        {renderButton(
          "Add study",
          "Go to a new row. Give two or more rows the same study name.",
          () => sendAction("add", { rows: [] }),
        )}
        {renderButton("Add arm", "Start a new row for the selected study.", () =>
          sendAction("add"),
        )}
        {renderButton("Remove arm", "Delete the selected rows. Undo brings them back.", () =>
          sendAction("arms"),
        )}
        {renderButton(
          "Remove study",
          "Delete the selected rows' studies. Undo brings them back.",
          () => sendAction("studies"),
        )}
      </div>
      <div
        ref={frame}
        class="mmtc-sheet-grid"
        data-help="Select a cell and type, or paste from a spreadsheet. Delete clears cells; Escape leaves the table."
        onKeyDownCapture={wrapSelection}
        onKeyDown={handleKeyDown}
        onPaste={handlePaste}
        onCopy={handleCopy}
      >
        <div ref={host} />
      </div>
    </div>
  );
}
