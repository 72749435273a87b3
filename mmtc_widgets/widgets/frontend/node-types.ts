// The elements of a frame. Each is created by the method of the same name in widgets/ui.py.

export type Phase = "stale" | "preview" | "sampling" | "converged" | "problem";

export type IconName = "undo" | "redo" | "expand" | "shrink" | "search" | "caret";

export interface Control {
  id: string;
  label: string;
  help: string;
}

/** The control that downloads a chart or a table, and the file extensions that it offers. */
export interface Downloads {
  id: string;
  formats: string[];
  /** A figure's printed width in millimetres and its resolution, and the control that sets both. */
  size?: { id: string; width: number; dpi: number };
}

interface FieldsByType {
  box: {
    kind: string;
    children: Node[];
    name?: string;
    fitted?: boolean;
    label?: string;
    weight?: number;
  };
  heading: { text: string };
  text: { text: string; muted: boolean };
  note: { text: string; tone: "info" | "warning" | "error" };
  code: { text: string };
  status: { phase: Phase; text: string };
  progress: { label: string; done: number; total: number };
  /** The first `main` columns are always shown. `groups` is empty, or has a heading per row. */
  table: {
    columns: string[];
    kinds: ("text" | "number" | "interval")[];
    main: number;
    groups: string[];
    rows: string[][];
    more: number;
    save: Downloads;
  };
  /** `spec` is the key of a part. `data` holds each dataset's rows as JSON. */
  chart: { spec: string; data: Record<string, string>; save: Downloads };
  /** `props` is the key of a part. */
  view: { id: string; view: string; props: string; grow: boolean };
  select: Control & { value: number; options: string[]; style: "menu" | "buttons" | "tabs" };
  choices: Control & { value: boolean[]; options: string[] };
  slider: Control & { value: number; low: number; high: number; step: number };
  number: Control & { value: number };
  entry: Control & { value: string; lines: number };
  toggle: Control & { value: boolean };
  fold: Control & { value: boolean };
  numbers: Control & { rows: string[]; columns: string[]; values: (number | null)[][] };
  button: Control & {
    disabled?: boolean;
    primary?: boolean;
    download?: boolean;
    icon?: IconName | null;
  };
  /** `details` is the key of a part: each option's description, group and keywords. */
  menu: Control & {
    style: "dropdown" | "search" | "bar";
    /** The index of the selected option, or -1. */
    value: number;
    options: string[];
    details: string;
  };
  present: Control;
  upload: Control & { accept: string };
}

export type NodeType = keyof FieldsByType;
export type NodeOf<Type extends NodeType> = { type: Type; id?: string } & FieldsByType[Type];
export type Node = { [Type in NodeType]: NodeOf<Type> }[NodeType];

export interface NodeProps<Type extends NodeType> {
  node: NodeOf<Type>;
}
