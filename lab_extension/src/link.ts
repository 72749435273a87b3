/**
 * Synchronises a document's text with the Explorer in its kernel.
 * `mmtc_widgets/widgets/document.py` is the kernel's end.
 */
import { showErrorMessage } from "@jupyterlab/apputils";
import type { DocumentRegistry } from "@jupyterlab/docregistry";
import type { IRenderMimeRegistry } from "@jupyterlab/rendermime";
import type { Kernel } from "@jupyterlab/services";
import { PromiseDelegate } from "@lumino/coreutils";
import { Signal } from "@lumino/signaling";
import type { Widget } from "@lumino/widgets";

import { type BrowserMessage, COMM_TARGET, type KernelMessage } from "./protocol";
import type { Server } from "./server";
import { createWidgetRenderer, type WidgetRenderer } from "./widgets";

const REGISTER_CODE = "import mmtc_widgets.widgets.document as _mmtc; _mmtc.register_comm_target()";
/** Jupyter Server closes the websocket on a message above 10 MB. */
const CHUNK_BYTES = 4_000_000;

export interface Notice {
  text: string;
  /** The source of a failure that will not clear without the user's action. */
  fault?: "file" | "kernel";
}

export class KernelLink {
  readonly changed = new Signal<this, void>(this);
  /** The model ID of the Explorer's widget, while there is one to show. */
  widgetId: string | null = null;
  notice: Notice | null = { text: "Starting Python…" };
  /** True from a "move" message until the kernel has loaded the new file. */
  isMoving = false;

  private renderWidget: WidgetRenderer | null = null;
  private rendererPromise: Promise<WidgetRenderer> | null = null;
  private comm: Kernel.IComm | null = null;
  private connectionAttempt = 0;
  private isWritingModel = false;
  private isDetached = false;
  private ready = new PromiseDelegate<void>();
  private pendingFlushes: (() => void)[] = [];

  constructor(
    private context: DocumentRegistry.Context,
    private rendermime: IRenderMimeRegistry,
    private server: Server,
  ) {
    const session = context.sessionContext;
    session.kernelChanged.connect((_, { newValue }) => {
      this.dropConnection(
        newValue
          ? { text: "Starting Python…" }
          : { text: "No kernel is running.", fault: "kernel" },
      );
      void this.connect();
    });
    session.statusChanged.connect((_, status) => {
      if (status === "restarting" || status === "autorestarting") {
        this.dropConnection({ text: "Restarting Python. Your edits are kept." });
      } else if (status === "dead") {
        this.dropConnection({
          text: "The kernel has stopped. Your edits are kept.",
          fault: "kernel",
        });
      }
    });
    // Both a restart and a lost connection end with the status "connected".
    session.connectionStatusChanged.connect((_, status) => {
      if (status === "connected") {
        void this.connect();
      } else if (this.widgetId) {
        this.setDisplay(
          this.widgetId,
          status === "connecting"
            ? { text: "Reconnecting. What you see may be out of date; your edits are kept." }
            : { text: "The connection is lost. Your edits are kept.", fault: "kernel" },
        );
      }
    });
    context.model.contentChanged.connect(() => {
      if (!this.isWritingModel && !this.isMoving) this.sendText("replace");
    });
    context.saveState.connect((_, state) => {
      if (state === "completed") this.sendText("saved");
    });
    void this.connect();
  }

  createView(): Widget | null {
    return this.widgetId && this.renderWidget ? this.renderWidget(this.widgetId) : null;
  }

  /** Shows a spreadsheet in the Explorer's Open form. */
  async importSpreadsheet(filename: string, content: Uint8Array): Promise<void> {
    await this.ready.promise;
    this.sendMessage({ type: "import", filename }, content);
  }

  /** Resolves once the document's text includes every edit that the kernel has applied. */
  flushEdits(): Promise<void> {
    return new Promise((resolve) => {
      if (this.sendMessage({ type: "flush" })) this.pendingFlushes.push(resolve);
      else resolve();
    });
  }

  /** Starts a kernel if there is none, reconnects to a disconnected one, or else restarts it. */
  async recoverKernel(): Promise<void> {
    const session = this.context.sessionContext;
    const kernel = session.session?.kernel;
    if (!kernel) {
      await session.startKernel();
    } else if (kernel.connectionStatus === "disconnected") {
      await kernel.reconnect();
    } else {
      await session.restartKernel();
    }
  }

  private async connect(): Promise<void> {
    const attempt = ++this.connectionAttempt;
    const isSuperseded = () =>
      attempt !== this.connectionAttempt || this.context.isDisposed || this.isDetached;
    await this.context.ready;
    await this.context.sessionContext.ready;
    const session = this.context.sessionContext.session;
    const kernel = session?.kernel;
    if (isSuperseded() || !session || kernel?.connectionStatus !== "connected") return;
    this.rendererPromise ??= createWidgetRenderer(this.context, this.rendermime);
    this.renderWidget = await this.rendererPromise;
    if (isSuperseded()) return;
    // A restart cancels the request, and then calls `connect` again.
    const reply = await kernel
      .requestExecute({ code: REGISTER_CODE, silent: true })
      .done.catch(() => null);
    if (isSuperseded() || !reply) return;
    if (reply.content.status !== "ok") {
      const cause = reply.content.status === "error" ? `\n\n${reply.content.evalue}` : "";
      const name = this.context.sessionContext.kernelDisplayName;
      this.dropConnection({
        text:
          `The kernel “${name}” cannot load mmtc-widgets. Install the package there, or ` +
          `choose a kernel that has it. The file has not been changed.${cause}`,
        fault: "kernel",
      });
      return;
    }
    if (this.comm && !this.comm.isDisposed) this.comm.close();
    this.comm = kernel.createComm(COMM_TARGET);
    this.comm.onMsg = (message) => this.handleMessage(message.content.data as KernelMessage);
    this.comm.open({ sessionId: session.id });
    this.sendText("open");
  }

  private sendText(type: "open" | "replace" | "saved"): void {
    this.sendMessage({ type }, new TextEncoder().encode(this.context.model.toString()));
  }

  /** Sends `content` in chunks and then `message`. Returns false if there is no open comm. */
  private sendMessage(message: BrowserMessage, content: Uint8Array = new Uint8Array()): boolean {
    if (!this.comm || this.comm.isDisposed) return false;
    for (let start = 0; start < content.length; start += CHUNK_BYTES) {
      const chunk: BrowserMessage = { type: "chunk", start };
      this.comm.send(chunk, undefined, [content.slice(start, start + CHUNK_BYTES).buffer]);
    }
    this.comm.send(message);
    return true;
  }

  private handleMessage(message: KernelMessage): void {
    if (this.context.isDisposed) return;
    switch (message.type) {
      case "ready":
        this.isMoving = false;
        this.writeModel(message.text);
        this.setDisplay(message.widgetId, null);
        this.ready.resolve();
        break;
      case "error":
        this.isMoving = false;
        this.setDisplay(null, {
          text: `${message.message}\n\nThe file has not been changed.`,
          fault: "file",
        });
        break;
      case "text":
        // During a move, the text belongs to the previous file.
        if (!this.isMoving) this.writeModel(message.text);
        break;
      case "move":
        if (!this.isMoving) void this.moveToNewFile(message.name, message.text);
        break;
      case "detach":
        this.isDetached = true;
        this.dropConnection({
          text: "Another window has opened other work in this Explorer. Close this tab and open the file again.",
          fault: "file",
        });
        break;
      case "flushed":
        this.pendingFlushes.shift()?.();
        break;
    }
  }

  private writeModel(text: string): void {
    const { model } = this.context;
    if (text === model.toString()) return;
    this.isWritingModel = true;
    model.fromString(text);
    model.dirty = true;
    this.isWritingModel = false;
  }

  /** Saves this file, then continues with the same kernel in a new file that holds `text`. */
  private async moveToNewFile(name: string, text: string): Promise<void> {
    const { context } = this;
    const { path: previousPath, sessionContext } = context;
    this.isMoving = true;
    this.changed.emit();
    try {
      if (context.model.dirty) await context.save();
      const path = await this.server.createFile("document", {
        name,
        text,
        siblingPath: previousPath,
      });
      // A document context follows its session's path.
      await sessionContext.session?.setPath(path);
      await context.revert();
      this.sendText("replace");
    } catch (error) {
      void showErrorMessage("It could not be opened", (error as Error).message);
      if (context.path !== previousPath) await sessionContext.session?.setPath(previousPath);
      this.sendText("open");
    }
  }

  /** Forgets the kernel's Explorer. The next connection recreates it from the document's text. */
  private dropConnection(notice: Notice): void {
    this.connectionAttempt++;
    this.comm = null;
    for (const resolve of this.pendingFlushes.splice(0)) resolve();
    this.setDisplay(null, notice);
  }

  private setDisplay(widgetId: string | null, notice: Notice | null): void {
    this.widgetId = widgetId;
    this.notice = notice;
    this.changed.emit();
  }
}
