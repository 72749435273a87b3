// A Vega view that is kept while its template is unchanged. New rows and signals update it in place.

import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { loader, parse, View } from "vega";
import type { TopLevelSpec } from "vega-lite";
import { Handler } from "vega-tooltip";
import "./chart-font.css";
import { compileTemplate, createTemplate, type Signals, type Template } from "./chart-template";
import { DownloadButtons } from "./controls";
import { useHost } from "./host";
import type { NodeProps } from "./node-types";
import type { Theme } from "./protocol";

/** Above this length of JSON data, a canvas renders faster than SVG, which is more accessible. */
const MAX_SVG_DATA_LENGTH = 200_000;

const FONTS = ["12px Arimo", "bold 12px Arimo"];

const offlineLoader = Object.assign(loader(), {
  sanitize: () => Promise.reject(new Error("Charts may not load URLs.")),
});

type Spec = TopLevelSpec & { width?: unknown };

interface EmbeddedChart {
  view: View;
  container: HTMLElement;
  datasets: Set<string>;
  currentData: Record<string, string>;
  currentSignals: Signals;
  queue: Promise<unknown>;
}

function createView(
  template: Template,
  theme: Theme,
  width: number,
  data: Record<string, string>,
): EmbeddedChart {
  const spec = JSON.parse(template.json) as Spec;
  const sizing = spec.width === "container" && {
    width: width || 600,
    autosize: { type: "fit-x", contains: "padding" },
  };
  const config = { ...theme, ...spec.config, background: "transparent" };
  const compiled = compileTemplate(
    { ...spec, ...sizing, config } as TopLevelSpec,
    template.signals,
  );
  const container = document.createElement("div");
  const size = Object.values(data).reduce((sum, rows) => sum + rows.length, 0);
  const view = new View(parse(compiled), {
    container,
    renderer: size > MAX_SVG_DATA_LENGTH ? "canvas" : "svg",
    loader: offlineLoader,
    hover: true,
    tooltip: new Handler({ theme: theme.background === "#ffffff" ? "light" : "dark" }).call,
  });
  const datasets = new Set(compiled.data?.map(({ name }) => name));
  const currentSignals = { ...template.signals };
  // Vega measures text as it lays a chart out, so the font must have loaded by then.
  const queue = Promise.allSettled(FONTS.map((font) => document.fonts.load(font)));
  return { view, container, datasets, currentData: {}, currentSignals, queue };
}

function updateView(
  { view, datasets, currentData, currentSignals }: EmbeddedChart,
  data: Record<string, string>,
  signals: Signals,
) {
  const changed = Object.keys(data).filter(
    (name) => datasets.has(name) && currentData[name] !== data[name],
  );
  for (const name of changed) {
    currentData[name] = data[name];
    view.data(name, JSON.parse(data[name]));
  }
  const changedSignals = Object.keys(signals).filter(
    (name) => currentSignals[name] !== signals[name],
  );
  for (const name of changedSignals) {
    currentSignals[name] = signals[name];
    view.signal(name, JSON.parse(signals[name]));
  }
  return (changed.length || changedSignals.length ? view.resize() : view).runAsync();
}

export function Chart({ node }: NodeProps<"chart">) {
  const host = useHost();
  const element = useRef<HTMLDivElement>(null);
  const embedded = useRef<EmbeddedChart | undefined>(undefined);
  const latestHost = useRef(host);
  latestHost.current = host;
  const [error, setError] = useState("");
  const [width, setWidth] = useState(0);
  const spec = host.getPart(node.spec) as Spec | undefined;
  const fluid = spec?.width === "container";
  const template = useMemo(() => spec && createTemplate(spec), [spec]);
  const latest = useRef({ data: node.data, signals: {} });
  latest.current = { data: node.data, signals: template?.signals ?? {} };

  useLayoutEffect(() => {
    if (!fluid) return;
    const observer = new ResizeObserver(
      () => element.current?.clientWidth && setWidth(element.current.clientWidth),
    );
    observer.observe(element.current!);
    return () => observer.disconnect();
  }, [fluid]);

  useLayoutEffect(() => {
    if (!template || (fluid && !width)) return;
    try {
      embedded.current = createView(template, host.theme, width, node.data);
      // A click on a mark whose row names a control sets that control.
      embedded.current.view.addEventListener("click", (_, item) => {
        const { controlId, controlValue } = item?.datum ?? {};
        if (controlId) latestHost.current.sendEvent(controlId, controlValue);
      });
      setError("");
    } catch (cause) {
      setError(`This chart cannot be drawn: ${cause}`);
    }
    return () => {
      embedded.current?.view.finalize();
      embedded.current = undefined;
    };
  }, [template?.json, host.theme, width]);

  useLayoutEffect(() => {
    const chart = embedded.current;
    if (!chart) return;
    chart.queue = chart.queue.then(async () => {
      if (embedded.current !== chart) return;
      await updateView(chart, latest.current.data, latest.current.signals);
      // The previous view stays attached until the new one has rendered, to avoid flicker.
      if (embedded.current === chart && !chart.container.parentNode)
        element.current?.replaceChildren(chart.container);
    });
  });

  return (
    <div class={`mmtc-chart ${fluid ? "mmtc-fluid" : ""}`} data-id={node.id}>
      <DownloadButtons downloads={node.save} />
      <div ref={element} />
      {error && (
        <p class="mmtc-note" data-tone="error">
          {error}
        </p>
      )}
    </div>
  );
}
