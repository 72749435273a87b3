/** The messages of an `.mmtc` tab's comm. `widgets/document_protocol.py` documents each one. */

export const COMM_TARGET = "mmtc.document";

export type BrowserMessage =
  | { type: "chunk"; start: number }
  | { type: "open" }
  | { type: "replace" }
  | { type: "saved" }
  | { type: "import"; filename: string }
  | { type: "flush" };

export type KernelMessage =
  | { type: "ready"; widgetId: string; text: string }
  | { type: "error"; message: string }
  | { type: "text"; text: string }
  | { type: "move"; name: string; text: string }
  | { type: "detach" }
  | { type: "flushed" };
