/**
 * Opens spreadsheets. The data are copied to a new `.mmtc` file in the same directory, whose tab
 * replaces this one, so a save can never write to the spreadsheet.
 */
import { PathExt } from "@jupyterlab/coreutils";
import type { DocumentRegistry } from "@jupyterlab/docregistry";
import { ABCWidgetFactory, DocumentWidget } from "@jupyterlab/docregistry";
import { Widget } from "@lumino/widgets";
import type { ExplorerDocument } from "./document";
import { FACTORY } from "./document";
import { createElement } from "./dom";

export const WORKBOOK = {
  name: "mmtc-workbook",
  displayName: "Excel workbook",
  extensions: [".xlsx", ".xlsm", ".xls"],
  fileFormat: "base64",
} as const satisfies Partial<DocumentRegistry.IFileType>;

function decodeBase64(encoded: string): Uint8Array {
  const binary = atob(encoded);
  return new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
}

export class SpreadsheetFactory extends ABCWidgetFactory<DocumentWidget> {
  constructor(private openCopy: (path: string) => Promise<ExplorerDocument>) {
    super({
      name: `${FACTORY} (as a copy)`,
      modelName: "base64",
      fileTypes: ["csv", "tsv", WORKBOOK.name],
      defaultFor: [WORKBOOK.name],
      readOnly: true,
    });
  }

  protected createNewWidget(context: DocumentRegistry.Context): DocumentWidget {
    const message = createElement("p", {}, "Reading the data…");
    const content = new Widget({
      node: createElement("div", { className: "mmtc-lab-notice" }, message),
    });
    const tab = new DocumentWidget({ context, content });
    context.ready
      .then(() => this.openCopy(context.path))
      .then(
        (copy) => {
          const bytes = decodeBase64(context.model.toString());
          void copy.content.link.importSpreadsheet(PathExt.basename(context.path), bytes);
          tab.close();
        },
        (error) => {
          message.textContent = `${error.message}\n\nThe file has not been changed.`;
        },
      );
    return tab;
  }
}
