// The magnification of the Explorer, which explorer.css applies as `--zoom`.

/** In unzoomed pixels: the least space in which both panes show a whole result. */
const PRESENT_LAYOUT = { width: 780, height: 560 };
/** Outside the Present mode, only space beyond this enlarges the type. */
const STANDARD_LAYOUT = { width: 1240, height: 700 };
const MAX_STANDARD_ZOOM = 1.5;
/** The zoom changes in steps, so that most changes of the window's size leave the type alone. */
const STANDARD_ZOOM_STEP = 0.125;

export function computeZoom(root: HTMLElement, isPresenting: boolean): number {
  if (!root.querySelector(".mmtc-explorer")) return 1;
  const { width, height } = isPresenting ? PRESENT_LAYOUT : STANDARD_LAYOUT;
  const zoom = Math.max(1, Math.min(root.offsetWidth / width, root.offsetHeight / height));
  if (isPresenting) return zoom;
  return Math.min(MAX_STANDARD_ZOOM, zoom - (zoom % STANDARD_ZOOM_STEP));
}
