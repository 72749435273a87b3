// Renders a widget to the PNG that a saved notebook shows when there is no kernel.

const PIXEL_RATIO = 1.5;
const THEME_PROPERTIES = [
  "--paper",
  "--shade",
  "--ink",
  "--muted",
  "--line",
  "--accent",
  "--height",
];

/** Returns a PNG of `root`, or null if it is hidden or the browser refuses to export it. */
export async function takeScreenshot(root: HTMLElement, css: string): Promise<ArrayBuffer | null> {
  const { offsetWidth: width, offsetHeight: height } = root;
  if (!width || !height) return null;
  const copy = root.cloneNode(true) as HTMLElement;
  const style = getComputedStyle(root);
  for (const name of THEME_PROPERTIES) copy.style.setProperty(name, style.getPropertyValue(name));
  const explorer = root.querySelector<HTMLElement>('[data-panel="Explorer"]');
  if (explorer) copy.style.setProperty("--height", `${explorer.getBoundingClientRect().height}px`);
  copy.style.font = style.font;

  // Serialised markup includes neither a control's current value nor a canvas's pixels.
  const clones = copy.querySelectorAll("input, option, canvas");
  root.querySelectorAll("input, option, canvas").forEach((original, index) => {
    if (original instanceof HTMLInputElement) {
      clones[index].setAttribute("value", original.value);
      clones[index].toggleAttribute("checked", original.checked);
    } else if (original instanceof HTMLOptionElement) {
      clones[index].toggleAttribute("selected", original.selected);
    } else if (original instanceof HTMLCanvasElement) {
      const image = Object.assign(new Image(original.offsetWidth), { src: original.toDataURL() });
      clones[index].replaceWith(image);
    }
  });
  copy.append(Object.assign(document.createElement("style"), { textContent: css }));

  const svgImage = new Image();
  svgImage.src = `data:image/svg+xml,${encodeURIComponent(
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}">` +
      `<foreignObject width="100%" height="100%">${new XMLSerializer().serializeToString(copy)}` +
      "</foreignObject></svg>",
  )}`;
  try {
    await svgImage.decode();
    const canvas = new OffscreenCanvas(width * PIXEL_RATIO, height * PIXEL_RATIO);
    canvas.getContext("2d")!.drawImage(svgImage, 0, 0, canvas.width, canvas.height);
    return await (await canvas.convertToBlob()).arrayBuffer();
  } catch {
    return null;
  }
}
