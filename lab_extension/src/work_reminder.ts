/** The strip beside the menus that says whether a temporary server holds the only copy of work. */
import type { JupyterFrontEnd } from "@jupyterlab/application";
import { Widget } from "@lumino/widgets";

import { createElement } from "./dom";
import { COMMANDS, createCommandButton } from "./library";
import type { Server } from "./server";

/** Finds files that a kernel or another window has written. */
const SERVER_POLL_MS = 30_000;
/** Finds unsaved edits, which needs no request. */
const TAB_POLL_MS = 1000;
const MESSAGES = {
  downloaded: "Nothing new to download.",
  pending: "Not downloaded. Binder erases idle work.",
};

export class WorkReminder extends Widget {
  private message = createElement("span", { role: "status" });
  private hasUndownloadedFiles = false;
  private requestCount = 0;

  constructor(
    commands: JupyterFrontEnd["commands"],
    private server: Server,
    private hasUnsavedEdits: () => boolean,
  ) {
    super();
    this.id = "mmtc-work-reminder";
    this.addClass("mmtc-lab-reminder");
    this.node.append(
      this.message,
      createCommandButton(commands, COMMANDS.downloadWork, {}, "Download my work"),
      createCommandButton(commands, COMMANDS.restoreWork, {}, "Restore my work…"),
    );
    window.addEventListener("beforeunload", (event) => {
      if (this.isPending) event.preventDefault();
    });
    setInterval(() => this.renderState(), TAB_POLL_MS);
    setInterval(() => this.pollServer(), SERVER_POLL_MS);
    void this.pollServer();
  }

  /** Asks the server whether it holds a version that has not been downloaded. */
  async pollServer(): Promise<void> {
    const requestIndex = ++this.requestCount;
    const hasUndownloadedFiles = await this.server.getWorkStatus().then(
      ({ undownloaded }) => undownloaded.length > 0,
      () => true, // The download's own error will give the cause.
    );
    if (requestIndex !== this.requestCount) return;
    this.hasUndownloadedFiles = hasUndownloadedFiles;
    this.renderState();
  }

  /** A saved tab is no longer dirty, so the reminder stays on until the server has replied. */
  handleFileChange(): void {
    this.hasUndownloadedFiles ||= this.node.dataset.state === "pending";
    void this.pollServer();
  }

  private get isPending(): boolean {
    return this.hasUndownloadedFiles || this.hasUnsavedEdits();
  }

  private renderState(): void {
    const state = this.isPending ? "pending" : "downloaded";
    if (state === this.node.dataset.state) return;
    this.node.dataset.state = state;
    this.message.textContent = this.message.title = MESSAGES[state];
  }
}
