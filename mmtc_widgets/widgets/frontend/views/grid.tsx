// The grid of studies by outcomes. Rows are virtualized, so that thousands of studies render quickly.

import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { ViewProps } from "../protocol";
import { formatShare, MIN_HIGHLIGHTED_SHARE } from "../shares";
import { createFitter, createMeasure, useElementSize } from "../text";
import "./grid.css";

type Row = [
  name: string,
  arms: string,
  cells: string,
  on: boolean,
  imagined: boolean,
  group?: string,
  colour?: string,
];

interface Props {
  outcomes: { name: string; label: string }[];
  rows: Row[];
  /** The selected estimate's outcome, and each study's shares of it, by outcome. */
  highlight: { outcome: string; shares: [study: string, shares: number[]][] } | null;
}

const ROW_HEIGHT = 18;
const OVERSCAN_ROWS = 10;
const MAX_ROWS_WITHOUT_SEARCH = 30;
const FONT_SIZE = 12;
// The widths in grid.css of what shares a row with a study's name.
const CELL_WIDTH = 22;
const SHARE_WIDTH = 32;
const PREFIX_WIDTH = 14;
const STATES: Record<string, [sign: string, name: string, meaning: string]> = {
  u: ["●", "in the fit", "in the fit; click to switch it off"],
  o: ["✕", "off", "switched off; click to switch it on"],
  h: ["◌", "hidden", "hidden by the reporting mechanism"],
  a: ["!", "set aside", "set aside, as fewer than two arms report it"],
  "-": [
    "·",
    "not reported",
    "not reported, so suspect in a selection model; click if it was never measured",
  ],
  n: ["∅", "never measured", "never measured; click to mark it as suspect again"],
};
const MOVES: Record<string, [number, number]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  PageUp: [-10, 0],
  PageDown: [10, 0],
};

export default function Grid({ props, send }: ViewProps<Props>) {
  const { outcomes, highlight } = props;
  const sharesByStudy = new Map(highlight?.shares);
  const scroller = useRef<HTMLDivElement>(null);
  const [search, setSearch] = useState("");
  const [scrollTop, setScrollTop] = useState(0);
  const [cursor, setCursor] = useState([0, 0]);
  const shouldFocus = useRef(false);
  const query = search.toLowerCase();
  const rows = props.rows.filter(([name, arms]) => `${name} ${arms}`.toLowerCase().includes(query));
  const first = Math.max(
    0,
    Math.min(Math.floor(scrollTop / ROW_HEIGHT), rows.length) - OVERSCAN_ROWS,
  );
  const shown = rows.slice(first, first + Math.ceil(innerHeight / ROW_HEIGHT) + 2 * OVERSCAN_ROWS);
  const clamp = (value: number, low: number, high: number) => Math.max(low, Math.min(value, high));
  const focusedCell = [
    clamp(cursor[0], first, first + shown.length - 1),
    clamp(cursor[1], 0, outcomes.length),
  ];

  const width = useElementSize(scroller)?.[0];
  const hasPrefix = props.rows.some(([, , , , imagined, group]) => imagined || group);
  const fitName = useMemo(() => {
    if (!width) return (name: string) => ({ text: name });
    const taken = CELL_WIDTH * outcomes.length + (highlight ? SHARE_WIDTH : 0);
    const measure = createMeasure(scroller.current, FONT_SIZE, highlight ? 600 : 400);
    const names = props.rows.map(([name]) => name);
    return createFitter(names, width - taken - (hasPrefix ? PREFIX_WIDTH : 0) - 2, 1, measure);
  }, [props, width]);

  useLayoutEffect(() => {
    if (shouldFocus.current)
      scroller.current?.querySelector<HTMLElement>('[tabindex="0"]')?.focus();
    shouldFocus.current = false;
  });

  function handleKeyDown(event: KeyboardEvent) {
    const move = MOVES[event.key];
    if (!move) return;
    event.preventDefault();
    shouldFocus.current = true;
    setCursor([focusedCell[0] + move[0], focusedCell[1] + move[1]]);
  }

  const buildFocusProps = (i: number, j: number) => ({
    tabIndex: i === focusedCell[0] && j === focusedCell[1] ? 0 : -1,
    onFocus: () => setCursor([i, j]),
  });
  // The state that a click gives is always listed, or the key could wrap and move the rows.
  const statesInUse = new Set(props.rows.flatMap((row) => ["u", "o", ...row[2]]));

  return (
    <div
      class="mmtc-grid"
      data-highlighted={highlight ? true : undefined}
      style={{ "--outcomes": outcomes.length }}
    >
      <div class="mmtc-muted mmtc-grid-key">
        {(props.rows.length > MAX_ROWS_WITHOUT_SEARCH || search) && (
          <input
            type="search"
            aria-label="Find a study"
            placeholder="Find…"
            onInput={(event) => setSearch(event.currentTarget.value)}
          />
        )}
        {!props.rows.length && "No studies yet"}
        {Object.entries(STATES).map(
          ([state, [sign, name]]) =>
            statesInUse.has(state) && (
              <span>
                <span data-sign={state}>{sign}</span> {name}
              </span>
            ),
        )}
        {highlight && outcomes.length > 1 && (
          <span>
            <i data-contribution="own" /> this outcome <i data-contribution="borrowed" /> borrowed
          </span>
        )}
      </div>
      <div class="mmtc-grid-head">
        {/* A staircase: each label ends above its column, and a line leads down to it. */}
        {outcomes.map(({ label }, j) => (
          <div style={{ gridRow: outcomes.length - j, gridColumn: `1 / ${j + 3}` }}>{label}</div>
        ))}
        {outcomes.map((_, j) => (
          <i style={{ gridRow: `${outcomes.length - j + 1} / -1`, gridColumn: j + 2 }} />
        ))}
      </div>
      <div
        ref={scroller}
        class="mmtc-grid-rows"
        onScroll={(event) => setScrollTop(event.currentTarget.scrollTop)}
        onKeyDown={handleKeyDown}
      >
        <div
          role="group"
          aria-label="Studies by outcome"
          style={{ height: `${rows.length * ROW_HEIGHT}px`, paddingTop: `${first * ROW_HEIGHT}px` }}
        >
          {shown.map(([name, arms, cells, on, imagined, group, colour], i) => {
            const shares = sharesByStudy.get(name) ?? [];
            const total = shares.reduce((sum, share) => sum + share, 0);
            const shareText = highlight && `${formatShare(total)} of the highlighted estimate`;
            const description = [`${name}: ${arms}`, imagined && "imagined", group, shareText]
              .filter(Boolean)
              .join(" · ");
            return (
              <div
                key={name}
                class="mmtc-grid-row"
                data-imagined={imagined || undefined}
                data-faded={(highlight && total < MIN_HIGHLIGHTED_SHARE) || undefined}
                style={{ "--share": `${100 * total}%` }}
              >
                <button
                  type="button"
                  role="switch"
                  aria-checked={on}
                  aria-label={name}
                  title={description}
                  data-help={`${description}. Click to switch it ${on ? "off" : "on"}.`}
                  onClick={() => send([name])}
                  {...buildFocusProps(first + i, 0)}
                >
                  {colour && <i style={{ background: colour }} />}
                  {imagined && "✎ "}
                  {fitName(name).text}
                </button>
                {highlight && (
                  <span class="mmtc-grid-share">{total > 0 && formatShare(total)}</span>
                )}
                {outcomes.map(({ name: outcome, label }, j) => (
                  <button
                    type="button"
                    role="switch"
                    aria-checked={!"o-n".includes(cells[j])}
                    aria-label={`${name}, ${label}`}
                    data-state={cells[j]}
                    data-contribution={
                      shares[j] >= MIN_HIGHLIGHTED_SHARE
                        ? outcome === highlight?.outcome
                          ? "own"
                          : "borrowed"
                        : undefined
                    }
                    data-help={`${name}, ${label}: ${shares[j] ? `${formatShare(shares[j])} of the highlighted estimate; ` : ""}${STATES[cells[j]][2]}.`}
                    onClick={() => send([name, outcome])}
                    {...buildFocusProps(first + i, j + 1)}
                  >
                    {STATES[cells[j]][0]}
                  </button>
                ))}
              </div>
            );
          })}
        </div>
      </div>
    </div>
  );
}
