// Stands in for anywidget and the kernel's comm. plain_page.py carries the messages.

const MAX_AWAITED_DELAY_MS = 500;
const listeners = new EventTarget();
const traits = {};
const outbox = [];
const pendingTimers = new Set();
const { setTimeout: setNativeTimeout, clearTimeout: clearNativeTimeout } = window;
let unmount;

// Short timers, such as the debounce of a resize, fire at once and are awaited.
window.setTimeout = (callback, delay = 0, ...values) => {
  if (delay > MAX_AWAITED_DELAY_MS) return setNativeTimeout(callback, delay, ...values);
  const timer = setNativeTimeout(() => {
    pendingTimers.delete(timer);
    callback(...values);
  });
  pendingTimers.add(timer);
  return timer;
};
window.clearTimeout = (timer) => {
  pendingTimers.delete(timer);
  clearNativeTimeout(timer);
};

const model = {
  get: (name) => traits[name],
  on: (event, listener) => listeners.addEventListener(event, listener),
  off: (event, listener) => listeners.removeEventListener(event, listener),
  send: (message) => outbox.push(message),
};

function setTheme(theme) {
  const isLight = String(theme === "light");
  if (document.body.dataset.jpThemeLight === isLight) return;
  for (const link of document.querySelectorAll("link[data-theme]"))
    link.media = link.dataset.theme === theme ? "all" : "not all";
  document.body.dataset.jpThemeLight = isLight;
}

window.host = {
  setTheme,

  unmountWidget() {
    unmount?.();
    unmount = undefined;
  },

  async mountWidget(json) {
    outbox.length = 0;
    Object.assign(traits, JSON.parse(json));
    const app = await import("/app.js");
    unmount = app.mount(model, document.querySelector("main"));
  },

  /** Applies changed traits and a theme, waits for the page to settle, and returns the widget's messages. */
  async exchangeMessages(json, theme) {
    const changes = JSON.parse(json);
    Object.assign(traits, changes);
    if (changes.frame) listeners.dispatchEvent(new Event("change:frame"));
    setTheme(theme);
    do {
      await new Promise(requestAnimationFrame);
      await new Promise(requestAnimationFrame);
      await document.fonts.ready;
    } while (pendingTimers.size);
    return outbox.splice(0);
  },
};
