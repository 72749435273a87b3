/** The tab in which a `.mmtc` file opens. */
import type { ISessionContextDialogs } from "@jupyterlab/apputils";
import type { DocumentRegistry } from "@jupyterlab/docregistry";
import { ABCWidgetFactory, DocumentWidget, TextModelFactory } from "@jupyterlab/docregistry";
import type { IRenderMimeRegistry } from "@jupyterlab/rendermime";
import type { Message } from "@lumino/messaging";
import { Panel, Widget } from "@lumino/widgets";

import { createButton, createElement } from "./dom";
import { KernelLink } from "./link";
import type { Server } from "./server";

export const FACTORY = "MMTC Explorer";
export const FILE_TYPE = "mmtc";
export const DOCUMENT_CLASS = "mmtc-lab-document";

/** Saving and closing wait this long for a busy kernel. */
const COMMIT_TIMEOUT_MS = 5000;
const COMMIT_POLL_MS = 20;

const sleep = (milliseconds: number) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export class ExplorerView extends Panel {
  private notice = new Widget();
  private explorer: Widget | null = null;
  private shownWidgetId: string | null = null;

  constructor(
    readonly link: KernelLink,
    private chooseKernel: () => Promise<void>,
  ) {
    super();
    this.addClass(DOCUMENT_CLASS);
    this.node.tabIndex = -1;
    this.notice.addClass("mmtc-lab-notice");
    this.notice.node.setAttribute("role", "status");
    this.addWidget(this.notice);
    link.changed.connect(this.renderLink, this);
    this.renderLink();
  }

  /** Commits the text that is being typed, and waits until the document includes every edit. */
  async commitInput(): Promise<void> {
    const focused = document.activeElement;
    if (
      focused instanceof HTMLElement &&
      this.node.contains(focused) &&
      focused.matches(":read-write")
    ) {
      // A cell's editor is removed when it commits, so the focus returns to its table.
      const table = focused.closest<HTMLElement>(".tabulator-tableholder");
      focused.blur();
      (table ?? focused).focus({ preventScroll: true });
    }
    if (this.link.notice) return; // The kernel cannot reply.
    const deadline = Date.now() + COMMIT_TIMEOUT_MS;
    while (this.node.querySelector(".mmtc[data-pending]") && Date.now() < deadline) {
      await sleep(COMMIT_POLL_MS);
    }
    await Promise.race([this.link.flushEdits(), sleep(COMMIT_TIMEOUT_MS)]);
  }

  protected onActivateRequest(_: Message): void {
    if (!this.node.contains(document.activeElement)) {
      this.node.focus();
    }
  }

  private renderLink(): void {
    const { widgetId, notice, isMoving } = this.link;
    if (widgetId !== this.shownWidgetId) {
      this.shownWidgetId = widgetId;
      this.explorer?.dispose();
      this.explorer = this.link.createView();
      if (this.explorer) {
        this.explorer.addClass("mmtc-lab-explorer");
        this.addWidget(this.explorer);
      }
    }
    // An edit made during a move would belong to neither file.
    if (this.explorer) this.explorer.node.inert = isMoving;
    this.notice.setHidden(!notice);
    this.notice.node.replaceChildren(createElement("p", {}, notice?.text ?? ""));
    if (notice?.fault === "kernel") {
      this.notice.node.append(
        createButton("Try again", () => this.link.recoverKernel()),
        createButton("Choose a kernel…", this.chooseKernel),
      );
    }
  }
}

export class ExplorerDocument extends DocumentWidget<ExplorerView> {
  /** Waits for pending edits first, so that Jupyter's check for unsaved changes includes them. */
  close(): void {
    void this.content.commitInput().then(() => {
      if (!this.isDisposed) super.close();
    });
  }
}

/** A separate model name: a model shared with the text editor would start no kernel. */
export class ExplorerModelFactory extends TextModelFactory {
  get name(): string {
    return FILE_TYPE;
  }

  preferredLanguage(): string {
    return "python";
  }
}

export class ExplorerFactory extends ABCWidgetFactory<ExplorerDocument> {
  private links = new WeakMap<DocumentRegistry.Context, KernelLink>();

  constructor(
    private rendermime: IRenderMimeRegistry,
    private dialogs: ISessionContextDialogs,
    private server: Server,
  ) {
    super({
      name: FACTORY,
      modelName: FILE_TYPE,
      fileTypes: [FILE_TYPE],
      defaultFor: [FILE_TYPE],
      preferKernel: true,
      canStartKernel: true,
      autoStartDefault: true,
      shutdownOnClose: true,
    });
  }

  protected createNewWidget(context: DocumentRegistry.Context): ExplorerDocument {
    // Several views of one file share its context, and so its kernel.
    const link = this.links.get(context) ?? new KernelLink(context, this.rendermime, this.server);
    this.links.set(context, link);
    const content = new ExplorerView(link, () => this.dialogs.selectKernel(context.sessionContext));
    // Uncommitted text marks the tab dirty, so that the browser asks before it leaves the page.
    content.node.addEventListener("input", ({ target }) => {
      if ((target as Element).matches(":read-write:not([type=search])")) context.model.dirty = true;
    });
    return new ExplorerDocument({ context, content });
  }
}
