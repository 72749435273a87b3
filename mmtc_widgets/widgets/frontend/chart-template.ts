// Moves the values of a Vega-Lite spec that change between drawings into signals, so that a new
// axis, title, row, size or legend entry updates a Vega view and does not compile another.

import { compile, type TopLevelSpec } from "vega-lite";

/** The JSON of each signal's value, by name. */
export type Signals = Record<string, string>;

export interface Template {
  /** The spec, with references to the signals. */
  json: string;
  signals: Signals;
}

type Properties = Record<string, unknown>;

const SIGNAL_PREFIX = "mmtc_value_";
/** Vega-Lite takes only a number as a view's size, so this plus a signal's index stands for it. */
const SIZE_PLACEHOLDER = 1e9;
const VARIABLE_PROPERTIES = new Map([
  ["scale", ["domain", "range"]],
  ["axis", ["values", "title", "tickCount"]],
  ["legend", ["values", "columns"]],
  ["title", ["text", "subtitle", "offset"]],
  ["mark", ["x", "size"]],
]);

function isLiteral(value: unknown): boolean {
  if (Array.isArray(value)) return value.every(isLiteral);
  return typeof value === "number" || (typeof value === "string" && value !== "width");
}

/** Vega-Lite would round a quantitative domain that is a signal, and not one that is an array. */
function isVariableScale(scale: Properties, channel: Properties): boolean {
  const isDiscrete = channel.type === "nominal" || channel.type === "ordinal";
  return Array.isArray(scale.domain) && (isDiscrete || scale.nice === false);
}

export function createTemplate(spec: object): Template {
  const signals: Signals = {};
  // Equal values share a signal, so that Vega-Lite still merges the layers' scales and legends.
  // Values that are only equal by chance must not, or the template would change when they differ.
  const indices = new Map<string, number>();
  const keys = new WeakMap<object, string>();
  let viewIndex = 0;

  function addSignal(identity: string, json: string): number {
    if (!indices.has(identity)) indices.set(identity, indices.size);
    signals[SIGNAL_PREFIX + indices.get(identity)] = json;
    return indices.get(identity)!;
  }

  function replaceSize(view: Properties): Properties {
    const copy = { ...view };
    for (const property of ["width", "height"].filter((each) => typeof view[each] === "number"))
      copy[property] = SIZE_PLACEHOLDER + addSignal(property + viewIndex, `${view[property]}`);
    return copy;
  }

  function replaceValues(this: Properties, key: string, value: Properties | null) {
    if (typeof value !== "object" || !value) return value;
    keys.set(value, key);
    const parentKey = keys.get(this) ?? "";
    if (parentKey.endsWith("concat")) viewIndex++;
    // The outermost view's size is not a signal's value, and a nested one is never merged into it.
    if (parentKey === "hconcat" && "vconcat" in spec) return replaceSize(value);
    const properties = VARIABLE_PROPERTIES.get(key);
    if (!properties || Array.isArray(value)) return value;
    if (key === "scale" && !isVariableScale(value, this)) return value;
    const copy = { ...value };
    for (const property of properties.filter((each) => isLiteral(value[each]))) {
      if (property === "range" && !Array.isArray(value.range)) continue;
      const json = JSON.stringify(value[property]);
      const isOfView = key === "title" || key === "mark" || parentKey === "x" || parentKey === "y";
      const scope = [isOfView && viewIndex, (isOfView || property === "range") && parentKey];
      const name = SIGNAL_PREFIX + addSignal([...scope, key, property, json].join(), json);
      copy[property] = property === "range" ? [{ expr: name }] : { expr: name };
    }
    return copy;
  }

  return { json: JSON.stringify(spec, replaceValues), signals };
}

/** Returns the Vega spec of a template's spec, with the signals' initial values. */
export function compileTemplate(spec: TopLevelSpec, signals: Signals) {
  // Vega-Lite takes a signal as an item of a range only, where Vega takes one as the whole range.
  const unwrapRange = (key: string, value: { signal?: string }[]) =>
    key === "range" && value?.[0]?.signal?.startsWith(SIGNAL_PREFIX) ? value[0] : value;
  const json = JSON.stringify(compile(spec).spec, unwrapRange);
  // Vega exposes a layer without rows as an image, which needs a name.
  const nameMarks = (key: string, marks: Properties[]) =>
    key === "marks"
      ? marks.map((mark) => (mark.type === "group" ? mark : { description: "Marks", ...mark }))
      : marks;
  const compiled: ReturnType<typeof compile>["spec"] = JSON.parse(json, nameMarks);
  const values = Object.entries(signals).map(([name, value]) => ({
    name,
    value: JSON.parse(value),
  }));
  const own = (compiled.signals ?? []).map((signal) =>
    "value" in signal && typeof signal.value === "number" && signal.value >= SIZE_PLACEHOLDER
      ? { name: signal.name, update: SIGNAL_PREFIX + (signal.value - SIZE_PLACEHOLDER) }
      : signal,
  );
  return { ...compiled, signals: [...values, ...own] };
}
