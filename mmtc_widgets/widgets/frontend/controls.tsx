// The components of the controls in widgets/ui.py.

import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { useHost } from "./host";
import { Icon } from "./icons";
import type { Control, Downloads, NodeProps } from "./node-types";

/** The throttle interval of a drag: about the time that a refit takes to yield its first draws. */
const DRAG_INTERVAL_MS = 160;

/** Returns the control's value and a setter. The value is optimistic until the kernel replies. */
export function useValue<T>(node: {
  id: string;
  value: T;
}): [T, (displayed: T, sent?: unknown) => void] {
  const host = useHost();
  const [optimistic, setOptimistic] = useState<{ value: T; eventId: number }>();
  const value =
    optimistic && optimistic.eventId > host.frame.lastEventId ? optimistic.value : node.value;
  return [
    value,
    (displayed, sent = displayed) =>
      setOptimistic({ value: displayed, eventId: host.sendEvent(node.id, sent) }),
  ];
}

function Field({
  node,
  children,
}: {
  node: Control & { type: string };
  children: ComponentChildren;
}) {
  return (
    <div
      class={`mmtc-field mmtc-field-${node.type}`}
      data-id={node.id}
      data-help={node.help}
      title={node.help}
    >
      <span class="mmtc-label" aria-hidden="true">
        {node.label}
      </span>
      <span class="mmtc-input">{children}</span>
      <small class="mmtc-help" aria-hidden="true">
        {node.help}
      </small>
    </div>
  );
}

const getAriaAttributes = (node: Control) => ({
  "aria-label": node.label,
  "aria-description": node.help,
});
const formatNumber = (value: number | null) =>
  value === null ? "" : String(+value.toPrecision(6));

/** An input that keeps its draft while frames arrive, and commits it on Enter or blur. */
function TextInput(props: {
  text: string;
  commit(text: string): void;
  lines?: number;
  [attribute: string]: unknown;
}) {
  const { text, commit, lines = 1, ...attributes } = props;
  const [draft, setDraft] = useState<string>();
  const isEdited = useRef(false);
  const inputProps = {
    ...attributes,
    value: draft ?? text,
    onInput: ({ target }: Event) => {
      isEdited.current = true;
      setDraft((target as HTMLInputElement).value);
    },
    onChange: commitDraft,
  };
  function commitDraft({ target }: Event) {
    if (isEdited.current) commit((target as HTMLInputElement).value);
    isEdited.current = false;
    setDraft(undefined);
  }
  if (lines > 1) return <textarea rows={lines} {...inputProps} />;
  return (
    <input
      type="text"
      onKeyDown={(event) => event.key === "Enter" && commitDraft(event)}
      {...inputProps}
    />
  );
}

function NumberInput(props: {
  value: number | null;
  commit(value: number): void;
  [attribute: string]: unknown;
}) {
  const { value, commit, ...attributes } = props;
  const commitText = (text: string) => text !== "" && commit(+text);
  return (
    <TextInput
      type="number"
      step="any"
      text={formatNumber(value)}
      commit={commitText}
      {...attributes}
    />
  );
}

function Select({ node }: NodeProps<"select">) {
  const [selectedIndex, setValue] = useValue<number>(node);
  const { options } = node;
  const selectOption = (i: number) => setValue(i, options[i]);
  if (node.style === "menu") {
    return (
      <Field node={node}>
        <span class="mmtc-select" data-value={options[selectedIndex]}>
          <Icon name="caret" />
          <select
            {...getAriaAttributes(node)}
            value={selectedIndex}
            onChange={(event) => selectOption(+event.currentTarget.value)}
          >
            {options.map((option, i) => (
              <option value={i}>{option}</option>
            ))}
          </select>
        </span>
      </Field>
    );
  }
  const tabs = node.style === "tabs";
  const handleArrowKey = (event: KeyboardEvent) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    const next = (selectedIndex + step + options.length) % options.length;
    selectOption(next);
    ((event.currentTarget as HTMLElement).children[next] as HTMLElement).focus();
    event.preventDefault();
  };
  const group = (
    <div
      class={tabs ? "mmtc-tabs" : "mmtc-segments"}
      role={tabs ? "tablist" : "radiogroup"}
      data-id={tabs ? node.id : undefined}
      data-help={node.help}
      onKeyDown={handleArrowKey}
      {...getAriaAttributes(node)}
    >
      {options.map((option, i) => (
        <button
          type="button"
          role={tabs ? "tab" : "radio"}
          {...{ [tabs ? "aria-selected" : "aria-checked"]: i === selectedIndex }}
          tabIndex={i === selectedIndex ? 0 : -1}
          onClick={() => selectOption(i)}
        >
          {option}
        </button>
      ))}
    </div>
  );
  return tabs ? group : <Field node={node}>{group}</Field>;
}

function Choices({ node }: NodeProps<"choices">) {
  const [checkedStates, setValue] = useValue<boolean[]>(node);
  const { options } = node;
  const toggleOption = (toggledIndex: number) => {
    const next = checkedStates.map((isChecked, i) => isChecked !== (i === toggledIndex));
    setValue(
      next,
      options.filter((_, i) => next[i]),
    );
  };
  return (
    <Field node={node}>
      <div class="mmtc-choices" role="group" {...getAriaAttributes(node)}>
        {options.map((option, i) => (
          <label>
            <input type="checkbox" checked={checkedStates[i]} onChange={() => toggleOption(i)} />{" "}
            {option}
          </label>
        ))}
      </div>
    </Field>
  );
}

function Slider({ node }: NodeProps<"slider">) {
  const host = useHost();
  const [value, setValue] = useValue<number>(node);
  const [dragged, setDragged] = useState<number>();
  const drag = useRef<{ timer: number; unsent?: number }>({ timer: 0 }).current;
  const sendDraggedValue = () => {
    drag.timer =
      drag.unsent === undefined ? 0 : window.setTimeout(sendDraggedValue, DRAG_INTERVAL_MS);
    if (drag.unsent !== undefined) setValue(drag.unsent);
    drag.unsent = undefined;
  };
  const commitNumber = (number: number) => {
    setValue(number);
    host.endGesture();
  };
  return (
    <Field node={node}>
      <input
        type="range"
        {...getAriaAttributes(node)}
        min={node.low}
        max={node.high}
        step={node.step}
        value={dragged ?? value}
        onInput={(event) => {
          drag.unsent = +event.currentTarget.value;
          setDragged(drag.unsent);
          if (!drag.timer) sendDraggedValue();
        }}
        onChange={() => {
          clearTimeout(drag.timer);
          sendDraggedValue();
          host.endGesture();
          setDragged(undefined);
        }}
      />
      <NumberInput
        aria-label={`${node.label}, as a number`}
        value={dragged ?? value}
        commit={commitNumber}
      />
    </Field>
  );
}

function NumberField({ node }: NodeProps<"number">) {
  const [value, setValue] = useValue<number>(node);
  return (
    <Field node={node}>
      <NumberInput {...getAriaAttributes(node)} value={value} commit={setValue} />
    </Field>
  );
}

function Entry({ node }: NodeProps<"entry">) {
  const [value, setValue] = useValue<string>(node);
  return (
    <Field node={node}>
      <TextInput {...getAriaAttributes(node)} lines={node.lines} text={value} commit={setValue} />
    </Field>
  );
}

function Toggle({ node }: NodeProps<"toggle">) {
  const [on, setValue] = useValue<boolean>(node);
  return (
    <div
      class="mmtc-field mmtc-field-toggle"
      data-id={node.id}
      data-help={node.help}
      title={node.help}
    >
      <label>
        <input
          type="checkbox"
          aria-description={node.help}
          checked={on}
          onChange={() => setValue(!on)}
        />{" "}
        {node.label}
      </label>
      <small class="mmtc-help" aria-hidden="true">
        {node.help}
      </small>
    </div>
  );
}

function Fold({ node }: NodeProps<"fold">) {
  const [open, setValue] = useValue<boolean>(node);
  return (
    <button
      type="button"
      class="mmtc-fold"
      data-id={node.id}
      aria-expanded={open}
      onClick={() => setValue(!open)}
    >
      <span aria-hidden="true">{open ? "▾" : "▸"}</span> {node.label}
    </button>
  );
}

function Numbers({ node }: NodeProps<"numbers">) {
  const host = useHost();
  const { rows, columns, values } = node;
  return (
    <Field node={node}>
      <table class="mmtc-numbers">
        <tr>
          <td />
          {columns.map((column) => (
            <th scope="col" title={column}>
              {column}
            </th>
          ))}
        </tr>
        {rows.map((row, i) => (
          <tr>
            <th scope="row" title={row}>
              {row}
            </th>
            {columns.map((column, j) => (
              <td>
                <NumberInput
                  aria-label={`${row}, ${column}`}
                  value={values[i][j]}
                  commit={(value) => host.sendEvent(node.id, [i, j, value])}
                />
              </td>
            ))}
          </tr>
        ))}
      </table>
    </Field>
  );
}

function Button({ node, onClick }: NodeProps<"button"> & { onClick?: () => void }) {
  const host = useHost();
  return (
    <button
      class={`mmtc-button ${node.primary ? "mmtc-primary" : ""} ${node.icon ? "mmtc-icon-button" : ""}`}
      aria-label={node.icon ? node.label : undefined}
      type="button"
      data-id={onClick ? undefined : node.id}
      data-help={node.help}
      title={node.help}
      aria-disabled={!!node.disabled}
      onClick={onClick ?? (() => node.disabled || host.sendEvent(node.id))}
    >
      {node.download && <span aria-hidden="true">↓ </span>}
      {node.icon ? <Icon name={node.icon} /> : node.label}
    </button>
  );
}

function Upload({ node }: NodeProps<"upload">) {
  const host = useHost();
  const input = useRef<HTMLInputElement>(null);
  const uploadSelectedFile = async () => {
    const file = input.current!.files?.[0];
    if (file) await host.uploadFile(node.id, file);
    if (input.current) input.current.value = "";
  };
  return (
    <span data-id={node.id}>
      <Button node={{ ...node, type: "button" }} onClick={() => input.current!.click()} />
      <input ref={input} type="file" accept={node.accept} hidden onChange={uploadSelectedFile} />
    </span>
  );
}

/** A button that reveals the fields for a saved figure's width and resolution. */
function FigureSize({ id, width, dpi }: NonNullable<Downloads["size"]>) {
  const host = useHost();
  const [isOpen, setOpen] = useState(false);
  const help = "The printed width of a saved figure, and the resolution of a PNG.";
  return (
    <>
      {isOpen && (
        <span class="mmtc-figure-size" data-help={help}>
          <NumberInput
            aria-label="Figure width in mm"
            value={width}
            commit={(value) => host.sendEvent(id, [value, dpi])}
          />
          mm wide,
          <NumberInput
            aria-label="Resolution in dpi"
            value={dpi}
            commit={(value) => host.sendEvent(id, [width, value])}
          />
          dpi
        </span>
      )}
      <button
        type="button"
        aria-expanded={isOpen}
        data-help={help}
        title={`${width} mm wide, ${dpi} dpi`}
        onClick={() => setOpen(!isOpen)}
      >
        Size
      </button>
    </>
  );
}

/** Buttons that download a chart or a table. */
export function DownloadButtons({ downloads }: { downloads: Downloads }) {
  const host = useHost();
  return (
    <span class="mmtc-save" data-help="Download this as a file.">
      <span aria-hidden="true">Save as</span>
      {downloads.formats.map((format) => (
        <button
          type="button"
          aria-label={`Download as ${format.toUpperCase()}`}
          onClick={() => host.sendEvent(downloads.id, format)}
        >
          {format.toUpperCase()}
        </button>
      ))}
      {downloads.size && <FigureSize {...downloads.size} />}
    </span>
  );
}

export const CONTROLS = {
  select: Select,
  choices: Choices,
  slider: Slider,
  number: NumberField,
  entry: Entry,
  toggle: Toggle,
  fold: Fold,
  numbers: Numbers,
  button: Button,
  upload: Upload,
};
