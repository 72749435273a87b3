// The network graph. Dropping a treatment on another adds a trial; dropping it elsewhere moves it.

import { useMemo, useRef, useState } from "preact/hooks";
import {
  interpolatePoint,
  LINE_HEIGHT,
  layOutLabels,
  layOutNumbers,
  type Point,
  placeEdgeTexts,
  toPixels,
} from "../graph-layout";
import type { ViewProps } from "../protocol";
import { formatShare, MIN_HIGHLIGHTED_SHARE } from "../shares";
import { createMeasure, useElementSize } from "../text";
import "./graph.css";

interface Props {
  nodes: { name: string; label: string; at: Point; home: Point; studies: number; on: boolean }[];
  edges: {
    ends: [number, number];
    studies: number;
    imagined: number;
    shares: [string, number][];
    /** The edge's share of the selected estimate, and the part of it that is borrowed. */
    contribution: [share: number, borrowed: number] | null;
  }[];
  /** The treatments of each multi-arm design. */
  designs: number[][];
  legend: [string, string][];
  selected: string[];
}

interface Drag {
  node: number;
  to: Point;
  /** The index of the treatment under the pointer. */
  over?: number;
  /** The props at the time of the drop. The dragged position is shown until new props arrive. */
  droppedOn?: Props;
}

const INITIAL_SIZE: Point = [380, 380];
const MIN_FULL_SIZE_WIDTH = 340;
const MAX_UNCROWDED_NODES = 12;
const REFERENCE_RING_WIDTH = 3;
/** The key of numbered nodes goes beside the graph in a frame of this shape, or else below it. */
const KEY_BESIDE_RATIO = 1.6;
const GRAPH_SHARE = 0.68;
const WIDTH_PER_SHARE_LABEL = 40;
const DRAG_THRESHOLD_PX = 4;
/** The distance that an arrow key moves a node, as a fraction of the graph's size. */
const NUDGE_STEP = 0.04;
const NUDGES: Record<string, Point> = {
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
};
const formatStudyCount = (n: number) => `${n} ${n === 1 ? "study" : "studies"}`;
const clampToUnit = (value: number) => Math.max(0, Math.min(value, 1));
const getDistance = (a: Point, b: Point) => Math.hypot(a[0] - b[0], a[1] - b[1]);

function buildButtonProps(label: string, help: string, action: () => void) {
  return {
    role: "button" as const,
    tabindex: 0,
    "aria-label": label,
    "data-help": help,
    onClick: action,
    onKeyDown: (event: KeyboardEvent) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      action();
    },
  };
}

export default function Graph({ props, send }: ViewProps<Props>) {
  const { nodes, edges, designs, legend, selected } = props;
  const container = useRef<HTMLDivElement>(null);
  const frame = useElementSize(container);
  const [hovered, setHovered] = useState<number>();
  const [lastDrag, setDrag] = useState<Drag>();
  const press = useRef<{ from: Point; moved: boolean } | undefined>(undefined);
  const drag = lastDrag && (lastDrag.droppedOn ?? props) === props ? lastDrag : undefined;

  const maxNodeStudies = Math.max(...nodes.map((node) => node.studies), 1);
  const maxEdgeStudies = Math.max(...edges.map((edge) => edge.studies), 4);
  const isCompact = (frame?.[0] ?? 0) < MIN_FULL_SIZE_WIDTH;
  const isCrowded = nodes.length > MAX_UNCROWDED_NODES;
  const fontSize = isCompact || isCrowded ? 11 : 12;
  const [minRadius, maxRadius] = isCrowded ? [4, 8] : isCompact ? [5, 11] : [6, 15];
  const getRadius = (k: number) =>
    minRadius + (maxRadius - minRadius) * Math.sqrt(nodes[k].studies / maxNodeStudies);
  // Room is left for the largest size, so that switching a study off moves nothing.
  const layoutNodes = nodes.map(({ label, at, home }, k) => {
    return { label, at, home, radius: maxRadius + (k ? 0 : REFERENCE_RING_WIDTH) };
  });
  const { size, margin, placements, numbered } = useMemo(() => {
    const scene = {
      size: frame ?? INITIAL_SIZE,
      nodes: layoutNodes,
      edges: edges.map(({ ends }) => ends),
      measure: createMeasure(container.current, fontSize),
    };
    const layout = frame && layOutLabels(scene);
    if (layout) return { size: scene.size, ...layout };
    const [width, height] = scene.size;
    scene.size =
      width > KEY_BESIDE_RATIO * height ? [height, height] : [width, GRAPH_SHARE * height];
    return { size: scene.size, ...layOutNumbers(scene) };
  }, [JSON.stringify([frame, layoutNodes, edges.map(({ ends }) => ends)])]);
  const [width, height] = size;
  const isKeyBeside = width !== frame?.[0];
  const positions = nodes.map(({ at }) => toPixels(at, size, margin));
  const points = positions.map((position, k) =>
    drag?.node === k && drag.over === undefined ? toPixels(drag.to, size, margin) : position,
  );
  const colours = new Map(legend);
  const highlighted = edges.flatMap(({ ends, contribution }) => {
    const [share, borrowed] = contribution ?? [0, 0];
    return share < MIN_HIGHLIGHTED_SHARE ? [] : [{ ends, share, isBorrowed: borrowed > share / 2 }];
  });
  const largestShares = [...highlighted]
    .sort((a, b) => b.share - a.share)
    .slice(0, Math.ceil(width / WIDTH_PER_SHARE_LABEL))
    .map(({ ends, share }) => ({ ends, text: formatShare(share) }));
  const shareTexts = largestShares.length
    ? placeEdgeTexts(
        largestShares,
        points,
        placements,
        createMeasure(container.current, fontSize, 600),
      )
    : [];

  function handlePointerMove(event: PointerEvent, k: number) {
    if (!press.current || !event.buttons) return;
    press.current.moved ||=
      getDistance(press.current.from, [event.clientX, event.clientY]) > DRAG_THRESHOLD_PX;
    if (!press.current.moved) return;
    const element = container.current as HTMLElement;
    const { left, top, width: shownWidth } = element.getBoundingClientRect();
    const zoom = shownWidth / element.offsetWidth;
    const at: Point = [(event.clientX - left) / zoom, (event.clientY - top) / zoom];
    const over = positions.findIndex(
      (position, i) => i !== k && getDistance(position, at) < getRadius(i) + 8,
    );
    const to: Point = [
      clampToUnit((at[0] - margin[0]) / (width - 2 * margin[0])),
      clampToUnit((at[1] - margin[1]) / (height - 2 * margin[1])),
    ];
    setDrag({ node: k, to, over: over < 0 ? undefined : over });
  }

  function handlePointerUp(k: number) {
    const pressed = press.current;
    press.current = undefined;
    if (!pressed) return;
    const names = [nodes[k].name];
    if (!pressed.moved) {
      send({ action: "switch", names });
    } else if (drag?.over !== undefined) {
      send({ action: "connect", names: [...names, nodes[drag.over].name] });
      setDrag(undefined);
    } else if (drag) {
      send({ action: "move", names, to: drag.to });
      setDrag({ ...drag, droppedOn: props });
    }
  }

  function handleKeyDown(event: KeyboardEvent, k: number) {
    const { name, at } = nodes[k];
    const nudge = NUDGES[event.key];
    if (nudge)
      send({
        action: "nudge",
        names: [name],
        to: at.map((value, i) => value + nudge[i] * NUDGE_STEP),
      });
    else if (event.key === "Enter" || event.key === " ") send({ action: "switch", names: [name] });
    else return;
    event.preventDefault();
  }

  const buildLineProps = (a: Point, b: Point) => ({ x1: a[0], y1: a[1], x2: b[0], y2: b[1] });

  function buildOutline(design: number[]) {
    const corners = design.map((k) => points[k]);
    const [x, y] = [0, 1].map(
      (i) => corners.reduce((sum, corner) => sum + corner[i], 0) / corners.length,
    );
    const getAngle = (corner: Point) => Math.atan2(corner[1] - y, corner[0] - x);
    return corners.sort((a, b) => getAngle(a) - getAngle(b)).join(" ");
  }

  const buildEditProps = ({ name, label }: Props["nodes"][number]) =>
    buildButtonProps(
      `Edit ${label}`,
      `${label}: click to label, rename, merge or remove it, or to make it the reference.`,
      () => send({ action: "open", names: [name] }),
    );

  function renderLabel(k: number) {
    const placement = placements[k];
    if (!placement) return null;
    const { lines, offset, size: box, angle } = placement;
    const [x, y] = [points[k][0] + offset[0], points[k][1] + offset[1]];
    const editProps = buildEditProps(nodes[k]);
    return (
      <g
        class="mmtc-node-label"
        transform={`translate(${x} ${y}) rotate(${angle})`}
        // A number's button is its entry in the key.
        {...(numbered.includes(k) ? { onClick: editProps.onClick } : editProps)}
      >
        <rect x={-box[0] / 2} y={-box[1] / 2} width={box[0]} height={box[1]} />
        {lines.map((line, index) => (
          <text y={(index + 0.5) * LINE_HEIGHT - box[1] / 2}>{line}</text>
        ))}
      </g>
    );
  }

  const renderKey = (position?: object) =>
    numbered.length > 0 && (
      <ol class="mmtc-graph-key" style={{ ...position }} aria-label="Numbered treatments">
        {numbered.map((k) => (
          <li key={nodes[k].name} data-on={nodes[k].on}>
            <b>{k + 1}</b>
            <span
              {...buildEditProps(nodes[k])}
              onPointerEnter={() => setHovered(k)}
              onPointerLeave={() => setHovered(undefined)}
            >
              {nodes[k].label}
            </span>
          </li>
        ))}
      </ol>
    );

  return (
    <div class="mmtc-graph">
      <div ref={container}>
        <svg
          width={width}
          height={height}
          font-size={fontSize}
          role="group"
          aria-label="Network of treatments"
        >
          <g style={{ "--tint": Math.min(0.13, 0.6 / designs.length) }}>
            {designs.map((design) => (
              <polygon points={buildOutline(design)} />
            ))}
          </g>
          {highlighted.map(({ ends, share, isBorrowed }) => (
            <line
              class="mmtc-contribution"
              data-borrowed={isBorrowed || undefined}
              stroke-width={6 + 20 * share}
              {...buildLineProps(points[ends[0]], points[ends[1]])}
            />
          ))}
          {edges.map(({ ends, studies, imagined, shares, contribution }) => {
            const [a, b] = ends.map((k) => points[k]);
            const names = ends.map((k) => nodes[k].name);
            const title = ends.map((k) => nodes[k].label).join(" v ");
            const thickness =
              1 +
              ((isCrowded || isCompact ? 5 : 7) * (studies - 1)) / maxEdgeStudies +
              (shares.length ? 1.5 : 0.3);
            const groups = shares.map(([group, n]) => `, ${n} ${group}`).join("");
            const shareText = contribution
              ? ` ${formatShare(contribution[0])} of the highlighted estimate.`
              : "";
            const help = `${title}: ${formatStudyCount(studies)}${imagined ? `, ${imagined} imagined` : ""}${groups}.${shareText} Click to see them.`;
            const countBefore = (index: number) =>
              shares.slice(0, index).reduce((sum, [, n]) => sum + n, 0);
            return (
              <g
                key={ends.join()}
                stroke-opacity={edges.length > 40 && !shares.length && !imagined ? 0.5 : 1}
                class="mmtc-edge"
                data-faded={(contribution && contribution[0] < MIN_HIGHLIGHTED_SHARE) || undefined}
                data-selected={names.every((name) => selected.includes(name)) || undefined}
                {...buildButtonProps(title, help, () => send({ action: "open", names }))}
              >
                <line class="mmtc-reach" {...buildLineProps(a, b)} />
                {!studies && <line class="mmtc-unused" {...buildLineProps(a, b)} />}
                {studies > imagined && !shares.length && (
                  <line {...buildLineProps(a, b)} stroke-width={thickness} />
                )}
                {shares.map(([group], index) => (
                  <line
                    {...buildLineProps(
                      interpolatePoint(a, b, countBefore(index) / studies),
                      interpolatePoint(a, b, countBefore(index + 1) / studies),
                    )}
                    stroke-width={thickness}
                    style={{ stroke: colours.get(group) }}
                  />
                ))}
                {imagined > 0 && <line class="mmtc-imagined" {...buildLineProps(a, b)} />}
              </g>
            );
          })}
          {drag?.over !== undefined && (
            <line
              class="mmtc-imagined"
              {...buildLineProps(positions[drag.node], positions[drag.over])}
            />
          )}
          {nodes.map(({ name, label, studies, on }, k) => (
            <g
              key={name}
              class="mmtc-node"
              data-on={on}
              data-empty={!studies}
              data-selected={
                selected.includes(name) || drag?.over === k || hovered === k || undefined
              }
            >
              {k === 0 && (
                <circle
                  class="mmtc-reference"
                  cx={points[k][0]}
                  cy={points[k][1]}
                  r={getRadius(k) + REFERENCE_RING_WIDTH}
                />
              )}
              <circle
                cx={points[k][0]}
                cy={points[k][1]}
                r={getRadius(k)}
                role="switch"
                tabindex={0}
                aria-checked={on}
                aria-label={label}
                data-help={`${label}${k ? "" : " (the reference)"}: ${formatStudyCount(studies)}. Click to switch it ${on ? "off" : "on"}; drag to move it, or onto another to imagine a trial.`}
                onPointerDown={(event) => {
                  if (event.button) return;
                  event.currentTarget.setPointerCapture(event.pointerId);
                  press.current = { from: [event.clientX, event.clientY], moved: false };
                }}
                onPointerMove={(event) => handlePointerMove(event, k)}
                onPointerUp={() => handlePointerUp(k)}
                onPointerCancel={() => {
                  press.current = undefined;
                  setDrag(undefined);
                }}
                onKeyDown={(event) => handleKeyDown(event, k)}
              />
              {renderLabel(k)}
            </g>
          ))}
          {shareTexts.map(({ text, at }) => (
            <text class="mmtc-share" x={at[0]} y={at[1]}>
              {text}
            </text>
          ))}
        </svg>
        {frame &&
          numbered.length === nodes.length &&
          renderKey(isKeyBeside ? { left: `${width}px` } : { top: `${height}px` })}
      </div>
      {numbered.length < nodes.length && renderKey()}
      <p class="mmtc-muted">
        {legend.map(([group, colour]) => (
          <span>
            <i style={{ background: colour }} />
            {group}
          </span>
        ))}
        {nodes.length > 0 && <span>◎ reference</span>}
        {edges.length > 0 && <span>size: studies</span>}
        {designs.length > 0 && (
          <span>
            <i class="mmtc-design" />
            multi-arm
          </span>
        )}
        {edges.some((edge) => edge.imagined) && (
          <span>
            <b class="mmtc-imagined-sign">╍</b> imagined
          </span>
        )}
        {highlighted.some((edge) => edge.isBorrowed) && (
          <span>
            <b class="mmtc-borrowed">┅</b> mostly borrowed
          </span>
        )}
        {!nodes.length && "Add two treatments, then drag one onto the other."}
      </p>
    </div>
  );
}
