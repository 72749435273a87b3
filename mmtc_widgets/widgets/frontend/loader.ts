// Sent with every widget. The app bundle, which includes Vega, is requested once per page.

import { type MessageListener, type Model, sendMessage } from "./protocol";

declare const APP_HASH: string;

interface App {
  mount(model: Model, parent: HTMLElement): () => void;
}

/** The state that all widgets on a page share. */
interface AppCache {
  app: Promise<App>;
  resolveCode(code: DataView<ArrayBuffer>): void;
  lastRequestTime: number;
}

const RETRY_INTERVAL_MS = 3000;

function getAppCache(): AppCache {
  const globals = globalThis as unknown as Record<string, AppCache>;
  const key = `mmtcWidgets${APP_HASH}`;
  if (!globals[key]) {
    let resolveCode!: AppCache["resolveCode"];
    const code = new Promise<DataView<ArrayBuffer>>((resolve) => {
      resolveCode = resolve;
    });
    const app = code.then(
      (bytes) => import(URL.createObjectURL(new Blob([bytes], { type: "text/javascript" }))),
    );
    globals[key] = { app, resolveCode, lastRequestTime: 0 };
  }
  return globals[key];
}

function render({ model, el }: { model: Model; el: HTMLElement }) {
  const cache = getAppCache();
  const handleMessage: MessageListener = (message, buffers) => {
    if (message.type === "app") cache.resolveCode(buffers[0]);
  };
  // Retried, because the widget that sent the first request may close before the reply.
  const requestApp = () => {
    if (Date.now() - cache.lastRequestTime < RETRY_INTERVAL_MS) return;
    if (sendMessage(model, { type: "app-request" })) cache.lastRequestTime = Date.now();
  };
  const timer = setInterval(requestApp, RETRY_INTERVAL_MS);
  const stopRequesting = () => {
    clearInterval(timer);
    model.off("msg:custom", handleMessage);
  };
  model.on("msg:custom", handleMessage);
  requestApp();

  let isRemoved = false;
  let unmount = () => {};
  cache.app.then((app) => {
    cache.lastRequestTime = Infinity;
    stopRequesting();
    if (!isRemoved) unmount = app.mount(model, el);
  });
  return () => {
    isRemoved = true;
    stopRequesting();
    unmount();
  };
}

export default { render };
