// The context through which components reach their widget.

import { type ComponentType, createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Frame, Theme, ViewProps } from "./protocol";

/** The components in views/, by file name. */
export type Views = Record<string, ComponentType<ViewProps<unknown>>>;

export interface Host {
  frame: Frame;
  views: Views;
  theme: Theme;
  /** Returns a parsed entry of the `parts` trait, with the same identity while it is unchanged. */
  getPart(key: string): unknown;
  /** Returns the event's ID, or 0 if the kernel has gone. */
  sendEvent(controlId: string, value?: unknown): number;
  /** Ends a drag, whose edits form one undo step. */
  endGesture(): void;
  uploadFile(controlId: string, file: File): Promise<void>;
}

export const HostContext = createContext<Host>(null!);
export const useHost = () => useContext(HostContext);
