/** Downloads and restores all of the user's work, and reminds them on a temporary server. */
import type { JupyterFrontEnd, JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette } from "@jupyterlab/apputils";
import { PageConfig } from "@jupyterlab/coreutils";
import { IDocumentManager } from "@jupyterlab/docmanager";
import type { DocumentRegistry } from "@jupyterlab/docregistry";
import { IMainMenu } from "@jupyterlab/mainmenu";

import { ExplorerDocument } from "./document";
import { chooseFile, downloadBlob } from "./dom";
import { CATEGORY, COMMANDS } from "./library";
import { Server } from "./server";
import {
  showDownloadFailure,
  showOmissions,
  showRestoreFailure,
  showResults,
} from "./work_dialogs";
import { WorkReminder } from "./work_reminder";

/** `MAX_ARCHIVE_BYTES` in `server/work_archive.py`. Checking it here saves the upload. */
const MAX_ARCHIVE_BYTES = 110_000_000;
/** After the File menu's Save items. */
const FILE_MENU_RANK = 4.5;
/** After the menu bar. */
const TOP_AREA_RANK = 1000;

/** Returns a name that sorts by local time, such as mmtc-work-2027-01-08-1230.zip. */
function formatArchiveName(): string {
  const now = new Date();
  const localTime = new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString();
  return `mmtc-work-${localTime.slice(0, 10)}-${localTime.slice(11, 16).replace(":", "")}.zip`;
}

class WorkTransfer {
  constructor(
    private shell: JupyterFrontEnd.IShell,
    private documents: IDocumentManager,
    private server: Server,
  ) {}

  /** Lists the loaded documents that have a tab in this window. */
  listContexts(): DocumentRegistry.Context[] {
    const contexts = [...this.shell.widgets("main")]
      .map((tab) => this.documents.contextForWidget(tab))
      .filter((context) => context !== undefined);
    return [...new Set(contexts)].filter((context) => context.isReady);
  }

  listUnsavedContexts(): DocumentRegistry.Context[] {
    return this.listContexts().filter((context) => context.model.dirty);
  }

  async downloadWork(): Promise<void> {
    try {
      await this.commitInput();
      // If the server has gone, this fails once, where each save would show its own error.
      const { omitted } = await this.server.getWorkStatus();
      const unsaved = await this.saveDocuments();
      downloadBlob(await this.server.getWorkArchive(), formatArchiveName());
      await showOmissions(omitted, unsaved);
    } catch (error) {
      await showDownloadFailure(error as Error, this.listContexts());
    }
  }

  async restoreWork(): Promise<void> {
    const archive = await chooseFile(".zip");
    if (!archive) return;
    try {
      if (archive.size > MAX_ARCHIVE_BYTES) {
        throw new Error(`${archive.name} is above the limit of ${MAX_ARCHIVE_BYTES / 1e6} MB.`);
      }
      await this.commitInput();
      const [unsaved] = await this.saveDocuments();
      if (unsaved) throw new Error(`${unsaved.path} could not be saved. Save or close it first.`);
      const results = await this.server.restoreWorkArchive(archive);
      const restoredPaths = new Set(
        results.filter(({ action }) => action === "restored").map(({ path }) => path),
      );
      // A tab that was edited during the upload keeps its edits, and Jupyter asks when it is saved.
      const stale = this.listContexts().filter(
        ({ path, model }) => restoredPaths.has(path) && !model.dirty,
      );
      await Promise.allSettled(stale.map((context) => context.revert()));
      await showResults(results);
    } catch (error) {
      await showRestoreFailure(error as Error);
    }
  }

  private async commitInput(): Promise<void> {
    const explorers = [...this.shell.widgets("main")].filter(
      (tab) => tab instanceof ExplorerDocument,
    );
    await Promise.all(explorers.map((tab) => tab.content.commitInput()));
  }

  /** Saves each document that has changes, and returns those that could not be saved. */
  private async saveDocuments(): Promise<DocumentRegistry.Context[]> {
    const failed: DocumentRegistry.Context[] = [];
    for (const context of this.listUnsavedContexts()) {
      await context.save().catch(() => failed.push(context));
    }
    return failed;
  }
}

export const work: JupyterFrontEndPlugin<void> = {
  id: "mmtc-widgets:work",
  description: "Downloads and restores all of the user's files.",
  autoStart: true,
  requires: [IDocumentManager],
  optional: [IMainMenu, ICommandPalette],
  activate(
    app: JupyterFrontEnd,
    documents: IDocumentManager,
    menu: IMainMenu | null,
    palette: ICommandPalette | null,
  ) {
    const { commands, shell, serviceManager } = app;
    const server = new Server(serviceManager.serverSettings);
    const transfer = new WorkTransfer(shell, documents, server);
    let reminder: WorkReminder | undefined;
    if (PageConfig.getOption("mmtcTemporaryServer") === "true") {
      reminder = new WorkReminder(
        commands,
        server,
        () => transfer.listUnsavedContexts().length > 0,
      );
      serviceManager.contents.fileChanged.connect(reminder.handleFileChange, reminder);
      shell.add(reminder, "top", { rank: TOP_AREA_RANK });
    }

    commands.addCommand(COMMANDS.downloadWork, {
      label: "Download my work",
      caption: "Save every open tab, then download all of your files as one ZIP file",
      execute: () => transfer.downloadWork().then(() => reminder?.pollServer()),
    });
    commands.addCommand(COMMANDS.restoreWork, {
      label: "Restore my work…",
      caption: "Upload a ZIP file from “Download my work”. No file that you have changed is lost",
      execute: () => transfer.restoreWork().then(() => reminder?.pollServer()),
    });
    const items = [{ command: COMMANDS.downloadWork }, { command: COMMANDS.restoreWork }];
    menu?.fileMenu.addGroup(items, FILE_MENU_RANK);
    for (const item of items) palette?.addItem({ ...item, category: CATEGORY });
  },
};
