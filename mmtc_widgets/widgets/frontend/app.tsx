// Renders one widget's frames into one element, and sends its events to the kernel.

import { render } from "preact";
import { type Host, HostContext, type Views } from "./host";
import { Nodes } from "./nodes";
import {
  type BrowserMessage,
  type Frame,
  type MessageListener,
  type Model,
  sendMessage,
} from "./protocol";
import { takeScreenshot } from "./screenshot";
import { computeZoom } from "./zoom";
import "./style.css";
import "./explorer.css";
import "./menus.css";

/** Jupyter Server closes the websocket on a message above 10 MB. */
const CHUNK_BYTES = 4_000_000;
const SCREENSHOT_DELAY_MS = 1500;
const RESIZE_DEBOUNCE_MS = 150;
const DOWNLOAD_URL_LIFETIME_MS = 60_000;
const DISCONNECTED_TEXT =
  "The kernel has stopped, so this widget no longer responds. Run its cell again.";

let lastEventId = 0;

/** IDs are timestamps, so that they keep increasing after the page is reloaded. */
function createEventId(): number {
  lastEventId = Math.max(lastEventId + 1, Date.now());
  return lastEventId;
}

/** Adds the stylesheet to the page, and returns the function that mounts a widget. */
export function createMount(views: Views, css: string) {
  document.head.append(Object.assign(document.createElement("style"), { textContent: css }));
  return (model: Model, parent: HTMLElement) => mountWidget(model, parent, views, css);
}

function mountWidget(model: Model, parent: HTMLElement, views: Views, css: string): () => void {
  const root = parent.appendChild(document.createElement("div"));
  root.className = "mmtc";
  root.tabIndex = -1;
  const viewId = Math.random();
  let parsedParts = new Map<string, unknown>();
  let isConnected = true;
  let lastSentEventId = 0;
  let screenshotTimer = 0;

  function send(message: BrowserMessage, buffers?: ArrayBuffer[]): boolean {
    const wasConnected = isConnected;
    isConnected = sendMessage(model, message, buffers);
    if (isConnected !== wasConnected) queueMicrotask(renderFrame);
    return isConnected;
  }

  const sendEvent: Host["sendEvent"] = (controlId, value) => {
    const eventId = createEventId();
    if (!send({ type: "event", controlId, value, eventId, viewId })) return 0;
    lastSentEventId = eventId;
    // The Lab extension delays a save until this attribute is removed.
    root.toggleAttribute("data-pending", true);
    return eventId;
  };

  const endGesture = () => void send({ type: "gesture-end" });

  const uploadFile: Host["uploadFile"] = async (controlId, file) => {
    const maxBytes = model.get(
      /\.mmtc$/i.test(file.name) ? "max_document_bytes" : "max_table_bytes",
    );
    // One byte above the limit is enough for the kernel to refuse an oversized file.
    const content = await file.slice(0, maxBytes + 1).arrayBuffer();
    for (let start = 0; start < content.byteLength; start += CHUNK_BYTES) {
      send({ type: "chunk", start }, [content.slice(start, start + CHUNK_BYTES)]);
    }
    sendEvent(controlId, file.name);
  };

  function renderFrame() {
    if (signal.aborted) return;
    const frame: Frame = JSON.parse(model.get("frame"));
    const parts = model.get("parts");
    parsedParts = new Map([...parsedParts].filter(([key]) => key in parts));
    const getPart = (key: string) => {
      if (!parsedParts.has(key) && key in parts) parsedParts.set(key, JSON.parse(parts[key]));
      return parsedParts.get(key);
    };
    const dark = document.body.dataset.jpThemeLight === "false";
    const theme = model.get("themes")[dark ? "dark" : "light"];
    Object.assign(root.dataset, { phase: frame.phase, current: frame.current, dark });
    root.toggleAttribute("data-pending", isConnected && lastSentEventId > frame.lastEventId);
    const screenshotId = model.get("screenshot_id");
    const hadFocus = root.contains(document.activeElement);
    render(
      <HostContext.Provider
        value={{ frame, views, theme, getPart, sendEvent, endGesture, uploadFile }}
      >
        {screenshotId && (
          <style>{`.jp-OutputArea-child:has(.${screenshotId}), .${screenshotId} {display: none}`}</style>
        )}
        {!isConnected && (
          <p class="mmtc-note" data-tone="warning" role="alert">
            {DISCONNECTED_TEXT}
          </p>
        )}
        <Nodes nodes={frame.nodes} />
      </HostContext.Provider>,
      root,
    );
    // Keeps Ctrl+Z and Ctrl+S working after the focused control has been removed.
    if (hadFocus && document.activeElement === document.body) root.focus({ preventScroll: true });
    clearTimeout(screenshotTimer);
    if (screenshotId && frame.finished && isConnected) {
      screenshotTimer = window.setTimeout(sendScreenshot, SCREENSHOT_DELAY_MS);
    }
  }

  async function sendScreenshot() {
    if (root.hasAttribute("data-presenting")) return;
    const png = await takeScreenshot(root, css);
    if (png && !signal.aborted) send({ type: "screenshot", width: root.offsetWidth }, [png]);
  }

  const handleMessage: MessageListener = (message, buffers) => {
    if (message.type !== "download" || message.viewId !== viewId) return;
    const href = URL.createObjectURL(new Blob(buffers));
    const anchor = Object.assign(document.createElement("a"), { href, download: message.filename });
    // VS Code saves the file only if the click bubbles to the body.
    document.body.append(anchor);
    anchor.click();
    anchor.remove();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_URL_LIFETIME_MS);
  };

  let reportedSize = "";
  let resizeTimer = 0;
  function reportSize() {
    if (!root.offsetWidth) return;
    const isPresenting = root.hasAttribute("data-presenting");
    if (model.get("fill") && !isPresenting) {
      const tab = root.closest(".jp-MainAreaWidget");
      const bottom = tab ? tab.getBoundingClientRect().bottom : innerHeight - scrollY - 8;
      root.style.setProperty("--height", `${bottom - root.getBoundingClientRect().top - 4}px`);
    }
    root.style.setProperty("--zoom", `${computeZoom(root, isPresenting)}`);
    // An element's own offsets exclude the zoom.
    const panes = root.querySelector<HTMLElement>(".mmtc-panes");
    const width = (panes ?? root).offsetWidth;
    const height = panes?.querySelector<HTMLElement>(".mmtc-pane")?.offsetHeight;
    const size = JSON.stringify([width, height]);
    if (size !== reportedSize) send({ type: "size", width, height });
    reportedSize = size;
  }
  function scheduleSizeReport() {
    clearTimeout(resizeTimer);
    resizeTimer = window.setTimeout(reportSize, reportedSize ? RESIZE_DEBOUNCE_MS : 0);
  }

  let lastKeyTarget: Element | undefined;

  // A notebook binds unmodified letters and arrows, and Ctrl+Z. Inside the widget they belong to
  // its controls. Jupyter keeps every other shortcut, such as Ctrl+S.
  function handleKeydown(event: KeyboardEvent) {
    const target = event.target as HTMLElement;
    if (!root.contains(target)) return;
    const hasModifier = event.ctrlKey || event.metaKey;
    const key = event.key.toLowerCase();
    const isHistoryKey = hasModifier && (key === "z" || key === "y");
    // Notebook shortcuts match the focused element itself, so the attribute must be on it. One
    // left on an ancestor would suppress Ctrl+S as well.
    lastKeyTarget?.removeAttribute("data-lm-suppress-shortcuts");
    lastKeyTarget = target;
    target.toggleAttribute("data-lm-suppress-shortcuts", isHistoryKey || !hasModifier);
    if (isHistoryKey && !target.matches(":read-write")) {
      const action = key === "y" || event.shiftKey ? "redo" : "undo";
      root.querySelector<HTMLElement>(`[data-id$=".${action}"]`)?.click();
      event.preventDefault();
    } else if (key === "/" && !hasModifier && !target.matches(":read-write, .tabulator *")) {
      root.querySelector<HTMLElement>(".mmtc-search-button")?.click();
      event.preventDefault();
    }
  }

  let helpSource: Element | null = null;
  function renderHelp() {
    const helpLine = root.querySelector(".mmtc-helpline");
    if (helpLine) helpLine.textContent = helpSource?.getAttribute("data-help") ?? "";
  }
  // A switch's `data-help` changes with its state while the pointer or the focus stays on it.
  const helpObserver = new MutationObserver(renderHelp);
  function showHelp({ target }: Event) {
    helpSource = (target as Element).closest("[data-help]");
    helpObserver.disconnect();
    if (helpSource) helpObserver.observe(helpSource, { attributeFilter: ["data-help"] });
    renderHelp();
  }

  const listeners = new AbortController();
  const { signal } = listeners;
  window.addEventListener("keydown", handleKeydown, { capture: true, signal });
  window.addEventListener("resize", scheduleSizeReport, { signal });
  root.addEventListener("mmtc-present", reportSize, { signal });
  root.addEventListener("pointerover", showHelp, { signal });
  root.addEventListener("focusin", showHelp, { signal });
  const resizeObserver = new ResizeObserver(scheduleSizeReport);
  resizeObserver.observe(root);
  const themeObserver = new MutationObserver(renderFrame);
  themeObserver.observe(document.body, { attributeFilter: ["data-jp-theme-light"] });
  model.on("change:frame", renderFrame);
  model.on("msg:custom", handleMessage);
  renderFrame();
  // The panes also shrink when the toolbar wraps, or an error appears above it.
  for (const panes of root.querySelectorAll(".mmtc-panes")) resizeObserver.observe(panes);

  return () => {
    listeners.abort();
    resizeObserver.disconnect();
    themeObserver.disconnect();
    helpObserver.disconnect();
    clearTimeout(screenshotTimer);
    clearTimeout(resizeTimer);
    model.off("change:frame", renderFrame);
    model.off("msg:custom", handleMessage);
    render(null, root);
    root.remove();
  };
}
