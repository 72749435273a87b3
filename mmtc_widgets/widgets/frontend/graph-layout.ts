// Places the graph's labels, whole and apart: beside the nodes, else radially, else as numbers.

import { type Measure, wrapText } from "./text";

export type Point = [number, number];

export interface LayoutNode {
  label: string;
  /** The node's position, and its position before any drag, each coordinate from 0 to 1. */
  at: Point;
  home: Point;
  radius: number;
}

/** A label's lines, and the centre of its box relative to its node. */
export interface Placement {
  lines: string[];
  offset: Point;
  size: Point;
  /** The rotation about the box's centre, in degrees. */
  angle: number;
}

export interface Layout {
  /** The distance in pixels from the graph's edges to the area that nodes can occupy. */
  margin: Point;
  /** Undefined for a node that has no room even for its number. */
  placements: (Placement | undefined)[];
  /** The indices of the nodes whose labels are in the key. */
  numbered: number[];
}

interface Scene {
  size: Point;
  nodes: LayoutNode[];
  edges: [number, number][];
  measure: Measure;
}

interface Box {
  centre: Point;
  size: Point;
}

export const LINE_HEIGHT = 13;
const GAP = 2;
/** Labels that are nearer than the second gap could be read as one. */
const MIN_LABEL_GAP: Point = [4, 1];
const CLEAR_LABEL_GAP: Point = [10, 7];
const MAX_LINE_COUNT = 4;
const WRAP_WIDTHS = [200, 150, 115, 92, 76, 62];
/** Margins to try: as fractions of the width, and in pixels of height. */
const MARGIN_FRACTIONS = [0.08, 0.15, 0.22, 0.29, 0.35];
const MARGIN_HEIGHTS = [30, 44];
const MAX_ASPECT_RATIO = 1.6;
const MIN_RADIAL_SPAN = 110;
const NUMBER_MARGIN = 26;
/** Where a text may go along its edge, in order. Diagonals would cross at the middle. */
const EDGE_TEXT_POSITIONS = [0.58, 0.42, 0.7, 0.3, 0.8, 0.2];
const MAX_ATTEMPTS = 4;
/** With more edges, every label crosses some, and counting them would only cost time. */
const MAX_AVOIDED_EDGES = 60;
const DIRECTIONS: Point[] = [-1, 0, 1]
  .flatMap((x) => [-1, 0, 1].map((y): Point => [x, y]))
  .filter(([x, y]) => x || y);
// The costs of a placement. One unit is about as bad as a label that covers one edge.
const INWARD_COST = 1.5;
const LINE_COST = 0.25;
const AMBIGUITY_COST = 2.5;
/** The cost of giving all of the graph's width to the margins, for each node. */
const MARGIN_COST = 1.8;

export function toPixels([x, y]: Point, size: Point, margin: Point): Point {
  return [margin[0] + x * (size[0] - 2 * margin[0]), margin[1] + y * (size[1] - 2 * margin[1])];
}

function getClearance({ centre, size }: Box, point: Point) {
  const [dx, dy] = [0, 1].map((i) => Math.max(Math.abs(point[i] - centre[i]) - size[i] / 2, 0));
  return Math.hypot(dx, dy);
}

function doBoxesOverlap(a: Box, b: Box, gap: Point) {
  return [0, 1].every(
    (i) => Math.abs(a.centre[i] - b.centre[i]) < (a.size[i] + b.size[i]) / 2 + gap[i],
  );
}

/** The separating axis test of a box and a line segment. */
function doesLineCross({ centre, size }: Box, a: Point, b: Point) {
  const [dx, dy] = [(b[0] - a[0]) / 2, (b[1] - a[1]) / 2];
  const [x, y] = [a[0] + dx - centre[0], a[1] + dy - centre[1]];
  return (
    Math.abs(x) < size[0] / 2 + Math.abs(dx) &&
    Math.abs(y) < size[1] / 2 + Math.abs(dy) &&
    Math.abs(x * dy - y * dx) < (size[0] * Math.abs(dy) + size[1] * Math.abs(dx)) / 2
  );
}

/** Returns the wrappings of a text that break no word, unless the widest one must. */
function listWrappings(text: string, measure: Measure) {
  const longestWord = Math.max(...text.split(/\s/).map(measure));
  const wrappings = WRAP_WIDTHS.filter((width, index) => !index || width >= longestWord)
    .map((width) => wrapText(text, width, measure))
    .filter((lines) => lines.length <= MAX_LINE_COUNT);
  return [...new Map(wrappings.map((lines) => [lines.join("\n"), lines])).values()];
}

/** Returns the boxes around node `k` that lie in the graph and cover no node. */
function listCandidates(scene: Scene, points: Point[], k: number, text: string) {
  const { size: bounds, nodes, measure } = scene;
  const edges = scene.edges.length > MAX_AVOIDED_EDGES ? [] : scene.edges;
  const [point, distance] = [points[k], nodes[k].radius + GAP];
  const outward = Math.atan2(point[1] - bounds[1] / 2, point[0] - bounds[0] / 2);
  const radial = [Math.cos(outward), Math.sin(outward)];
  const longest = Math.max(...radial.map(Math.abs));
  const directions = [radial.map((each) => each / longest) as Point, ...DIRECTIONS];
  return listWrappings(text, measure).flatMap((lines) => {
    const size: Point = [Math.max(...lines.map(measure)), lines.length * LINE_HEIGHT];
    return directions.flatMap((direction) => {
      const reach = distance / Math.hypot(...direction);
      const centre = [0, 1].map((i) => {
        const ideal = point[i] + direction[i] * (reach + size[i] / 2);
        return Math.max(size[i] / 2 + 1, Math.min(ideal, bounds[i] - size[i] / 2 - 1));
      }) as Point;
      const box = { centre, size };
      const clearances = points.map((other, i) => getClearance(box, other) - nodes[i].radius);
      if (size[0] > bounds[0] - GAP || Math.min(...clearances) < 1) return [];
      const cost =
        edges.filter(([a, b]) => doesLineCross(box, points[a], points[b])).length +
        INWARD_COST * (1 - Math.cos(Math.atan2(direction[1], direction[0]) - outward)) +
        LINE_COST * lines.length +
        AMBIGUITY_COST * clearances.filter((each, i) => i !== k && each < 4 * GAP).length;
      return [{ ...box, lines, cost }];
    });
  });
}

/**
 * Gives each node its cheapest free box for the first of its `texts` that has one.
 *
 * Nodes that miss their first text choose first in the next attempt.
 */
function placeLabels(scene: Scene, points: Point[], texts: string[][]) {
  const candidates = texts.map((each, k) => each.map((t) => listCandidates(scene, points, k, t)));
  let order = [...texts.keys()].sort((a, b) => candidates[a][0].length - candidates[b][0].length);
  for (let attempt = 1; ; attempt++) {
    const chosen: (Box & { lines: string[] })[] = [];
    const missed: number[] = [];
    let cost = 0;
    const place = (k: number, level: number) => {
      const isClear = (box: Box, gap: Point) => !chosen.some((c) => doBoxesOverlap(box, c, gap));
      const [best] = (candidates[k][level] ?? [])
        .filter((box) => isClear(box, MIN_LABEL_GAP))
        .map((box) => {
          const isNumber = texts[k][level] !== scene.nodes[k].label;
          const isApart = isNumber || isClear(box, CLEAR_LABEL_GAP);
          return { ...box, cost: box.cost + (isApart ? 0 : AMBIGUITY_COST) };
        })
        .sort((a, b) => a.cost - b.cost);
      if (best) [chosen[k], cost] = [best, cost + best.cost];
      return best;
    };
    for (const k of order) if (!place(k, 0)) missed.push(k);
    if (missed.length && attempt < MAX_ATTEMPTS) {
      order = [...new Set([...missed, ...order])];
      continue;
    }
    for (const k of missed) place(k, 1);
    const placements = points.map((point, k): Placement | undefined => {
      if (!chosen[k]) return undefined;
      const { lines, size, centre } = chosen[k];
      return { lines, size, offset: [centre[0] - point[0], centre[1] - point[1]], angle: 0 };
    });
    return { placements, missed: missed.sort((a, b) => a - b), cost };
  }
}

/** Enlarges a margin until the nodes' area is not much longer than it is wide. */
function limitAspectRatio(size: Point, margin: Point, maxRatio: number): Point {
  const spans = [0, 1].map((i) => size[i] - 2 * margin[i]);
  return [0, 1].map((i) => (size[i] - Math.min(spans[i], maxRatio * spans[1 - i])) / 2) as Point;
}

/** Returns the margin with which the undragged graph's labels fit best, if they fit with any. */
function findMargin(scene: Scene) {
  const { size, nodes } = scene;
  const texts = nodes.map(({ label }) => [label]);
  let best: { margin: Point; cost: number } | undefined;
  for (const fraction of MARGIN_FRACTIONS)
    for (const height of MARGIN_HEIGHTS) {
      const margin = limitAspectRatio(size, [fraction * size[0], height], MAX_ASPECT_RATIO);
      const points = nodes.map(({ home }) => toPixels(home, size, margin));
      const { missed, cost } = placeLabels(scene, points, texts);
      const total = cost + 2 * fraction * MARGIN_COST * nodes.length;
      if (!missed.length && (!best || total < best.cost)) best = { margin, cost: total };
    }
  return best?.margin;
}

/** Returns the layout with labels along the radii, if there is room for the longest. */
function layOutRadially({ size, nodes, measure }: Scene): Layout | undefined {
  const reach = Math.max(...nodes.map(({ label, radius }) => measure(label) + radius + 2 * GAP));
  const span = Math.min(...size) - 2 * reach;
  if (span < Math.max(MIN_RADIAL_SPAN, (nodes.length * LINE_HEIGHT) / Math.PI)) return undefined;
  const placements = nodes.map(({ label, at, radius }): Placement => {
    const angle = Math.atan2(at[1] - 0.5, at[0] - 0.5);
    const distance = radius + GAP + measure(label) / 2;
    return {
      lines: [label],
      size: [measure(label), LINE_HEIGHT],
      offset: [distance * Math.cos(angle), distance * Math.sin(angle)],
      angle: (angle * 180) / Math.PI + (at[0] < 0.499 ? 180 : 0),
    };
  });
  return { margin: limitAspectRatio(size, [reach, reach], 1), placements, numbered: [] };
}

/**
 * Returns the layout in which every label is whole, or undefined if there is no room for one.
 *
 * The margin depends only on the home positions, so that a drag never moves the other nodes. A
 * label that a drag leaves no room for is replaced with its number.
 */
export function layOutLabels(scene: Scene): Layout | undefined {
  const { size, nodes, measure } = scene;
  const labelArea = nodes.reduce((sum, { label }) => sum + measure(label) * LINE_HEIGHT, 0);
  const margin = 2 * labelArea < size[0] * size[1] ? findMargin(scene) : undefined;
  if (!margin) return layOutRadially(scene);
  const points = nodes.map(({ at }) => toPixels(at, size, margin));
  const texts = nodes.map(({ label }, k) => [label, `${k + 1}`]);
  const { placements, missed } = placeLabels(scene, points, texts);
  return { margin, placements, numbered: missed };
}

/** Returns the layout in which every node is labelled with its number. */
export function layOutNumbers(scene: Scene): Layout {
  const { size, nodes } = scene;
  const margin = limitAspectRatio(size, [NUMBER_MARGIN, NUMBER_MARGIN], MAX_ASPECT_RATIO);
  const points = nodes.map(({ at }) => toPixels(at, size, margin));
  const texts = nodes.map((_, k) => [`${k + 1}`]);
  const { placements } = placeLabels(scene, points, texts);
  return { margin, placements, numbered: [...nodes.keys()] };
}

export function interpolatePoint(a: Point, b: Point, t: number): Point {
  return [a[0] + (b[0] - a[0]) * t, a[1] + (b[1] - a[1]) * t];
}

/** Places texts along their edges in order, leaving out any that would cover a label or another. */
export function placeEdgeTexts(
  texts: { text: string; ends: [number, number] }[],
  points: Point[],
  placements: Layout["placements"],
  measure: Measure,
) {
  const taken = placements.flatMap((placement, k): Box[] => {
    if (!placement || placement.angle) return [];
    const { offset, size } = placement;
    return [{ centre: [points[k][0] + offset[0], points[k][1] + offset[1]], size }];
  });
  return texts.flatMap(({ text, ends: [a, b] }) => {
    const size: Point = [measure(text), LINE_HEIGHT];
    const box = EDGE_TEXT_POSITIONS.map((t) => ({
      centre: interpolatePoint(points[a], points[b], t),
      size,
    })).find((each) => !taken.some((other) => doBoxesOverlap(each, other, MIN_LABEL_GAP)));
    if (!box) return [];
    taken.push(box);
    return [{ text, at: box.centre }];
  });
}
