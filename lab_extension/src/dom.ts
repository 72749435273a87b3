/** Creates an element. String children become text nodes, so they are never parsed as markup. */
export function createElement<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function createButton(label: string, onclick: () => unknown): HTMLButtonElement {
  return createElement("button", { className: "jp-mod-styled jp-mod-accept", onclick }, label);
}

/** The browser has started to read a blob long before this. */
const DOWNLOAD_URL_LIFETIME_MS = 60_000;

export function downloadBlob(blob: Blob, filename: string): void {
  const anchor = createElement("a", { href: URL.createObjectURL(blob), download: filename });
  document.body.append(anchor);
  anchor.click();
  anchor.remove();
  setTimeout(() => URL.revokeObjectURL(anchor.href), DOWNLOAD_URL_LIFETIME_MS);
}

/** Opens the browser's file picker. Resolves to undefined if it is cancelled. */
export function chooseFile(accept: string): Promise<File | undefined> {
  const input = createElement("input", { type: "file", accept, hidden: true });
  document.body.append(input);
  return new Promise((resolve) => {
    input.onchange = input.oncancel = () => {
      resolve(input.files?.[0]);
      input.remove();
    };
    input.click();
  });
}
