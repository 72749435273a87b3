/** What a download or a restore reports. */
import { Dialog, showDialog } from "@jupyterlab/apputils";
import { PathExt } from "@jupyterlab/coreutils";
import type { DocumentRegistry } from "@jupyterlab/docregistry";
import { Widget } from "@lumino/widgets";

import { createElement, downloadBlob } from "./dom";
import type { RestoreResult } from "./server";

async function showReport(title: string, ...children: HTMLElement[]): Promise<void> {
  const node = createElement("div", { className: "mmtc-lab-report" }, ...children);
  await showDialog({ title, body: new Widget({ node }), buttons: [Dialog.okButton()] });
}

/** Returns a paragraph and its list, or nothing if there are no items. */
function createSection(introduction: string, items: (string | Node)[]): HTMLElement[] {
  const list = createElement("ul", {}, ...items.map((item) => createElement("li", {}, item)));
  return items.length ? [createElement("p", {}, introduction), list] : [];
}

/** Creates links that download documents from the page's memory, without the server. */
function createDocumentLinks(contexts: DocumentRegistry.Context[]): HTMLElement[] {
  return contexts
    .filter((context) => context.contentsModel?.format !== "base64")
    .map(({ path, model }) => {
      const onclick = (event: Event) => {
        event.preventDefault();
        downloadBlob(new Blob([model.toString()]), PathExt.basename(path));
      };
      return createElement("a", { href: "#", onclick }, path);
    });
}

export function showDownloadFailure(
  error: Error,
  contexts: DocumentRegistry.Context[],
): Promise<void> {
  return showReport(
    "Your work could not be downloaded",
    createElement("p", {}, error.message),
    ...createSection(
      "This page still holds your open tabs. Click each one to download it, and do not reload:",
      createDocumentLinks(contexts),
    ),
  );
}

export async function showOmissions(
  omitted: Record<string, string>,
  unsaved: DocumentRegistry.Context[],
): Promise<void> {
  const sections = [
    ...createSection(
      "These tabs could not be saved. Click each one to download it with its latest edits:",
      createDocumentLinks(unsaved),
    ),
    ...createSection(
      "These were left out:",
      Object.entries(omitted).map(([path, reason]) => `${path}: ${reason}`),
    ),
  ];
  if (sections.length) await showReport("The download is not complete", ...sections);
}

export function showRestoreFailure(error: Error): Promise<void> {
  return showReport("Your work could not be restored", createElement("p", {}, error.message));
}

export function showResults(results: RestoreResult[]): Promise<void> {
  const groups = Object.groupBy(results, ({ action }) => action);
  const { restored = [], kept = [], failed = [], unchanged = [] } = groups;
  return showReport(
    failed.length ? "Some files could not be restored" : "Your work is restored",
    ...createSection(
      "Not restored:",
      failed.map(({ path, detail }) => `${path}: ${detail}`),
    ),
    ...createSection(
      "This server has a newer version of these, so you now have both:",
      kept.map(({ path, detail }) => `${path} is unchanged. The version you uploaded is ${detail}`),
    ),
    ...createSection(
      "Restored:",
      restored.map(({ path, detail }) =>
        detail ? `${path}. The older version from this server is ${detail}` : path,
      ),
    ),
    ...(unchanged.length
      ? [createElement("p", {}, `Files that were already here: ${unchanged.length}.`)]
      : []),
    ...(results.length ? [] : [createElement("p", {}, "The archive holds no files.")]),
  );
}
