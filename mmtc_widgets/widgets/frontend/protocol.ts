// The messages between a panel's widget and the browser. widgets/protocol.py mirrors them.

import type { Node, Phase } from "./node-types";

/** The content of a widget. */
export interface Frame {
  revision: number;
  /** The `eventId` of the last event that this frame reflects. */
  lastEventId: number;
  phase: Phase;
  current: boolean;
  finished: boolean;
  nodes: Node[];
}

/** A Vega-Lite config. */
export interface Theme {
  background: string;
}

/** The synchronised traits of `PanelWidget`. */
export interface Traits {
  /** A `Frame`, as JSON. */
  frame: string;
  /** Large JSON values by hash. */
  parts: Record<string, string>;
  themes: Record<"light" | "dark", Theme>;
  fill: boolean;
  screenshot_id: string;
  max_table_bytes: number;
  max_document_bytes: number;
}

export type BrowserMessage =
  | { type: "app-request" }
  | { type: "size"; width: number; height?: number }
  | { type: "gesture-end" }
  | { type: "chunk"; start: number }
  | { type: "screenshot"; width: number }
  | { type: "event"; controlId: string; value?: unknown; eventId: number; viewId: number };

export type KernelMessage =
  { type: "app" } | { type: "download"; filename: string; viewId: number };

export type MessageListener = (message: KernelMessage, buffers: DataView<ArrayBuffer>[]) => void;

interface Listeners {
  "change:frame": () => void;
  "msg:custom": MessageListener;
}

/** The part of anywidget's model that is used. */
export interface Model {
  get<Name extends keyof Traits>(name: Name): Traits[Name];
  on<Name extends keyof Listeners>(event: Name, listener: Listeners[Name]): void;
  off<Name extends keyof Listeners>(event: Name, listener: Listeners[Name]): void;
  send(message: BrowserMessage, callbacks?: undefined, buffers?: ArrayBuffer[]): void;
}

/** The props of a component in views/: those given to `ui.view`, and a way to call `on_event`. */
export interface ViewProps<Props> {
  props: Props;
  send: (value: unknown) => void;
}

/**
 * Sends a message, and returns false if the kernel has gone.
 *
 * After a shutdown, Jupyter leaves the views on the page and tells them nothing: the first sign
 * is that `send` throws "Cannot send" (a disposed comm or kernel) or "Kernel is dead".
 */
export function sendMessage(
  model: Model,
  message: BrowserMessage,
  buffers?: ArrayBuffer[],
): boolean {
  try {
    model.send(message, undefined, buffers);
    return true;
  } catch (error) {
    if (error instanceof Error && /Cannot send|Kernel is dead/.test(error.message)) return false;
    throw error;
  }
}
