// Renders the tree of nodes that a panel's render() created.

import type { ComponentType } from "preact";
import { useMemo } from "preact/hooks";
import { Chart } from "./chart";
import { CONTROLS } from "./controls";
import { useHost } from "./host";
import { Menu } from "./menus";
import type { Node, NodeProps, NodeType, Phase } from "./node-types";
import { PresentButton } from "./present";
import { Table } from "./table";

function Box({ node }: NodeProps<"box">) {
  return (
    <div
      class={`mmtc-${node.kind}`}
      data-id={node.id}
      data-panel={node.name}
      data-fitted={node.fitted || undefined}
      style={node.weight ? { "--weight": node.weight } : undefined}
      // A labelled box may scroll, so the keyboard must reach it.
      {...(node.label && { role: "group", "aria-label": node.label, tabIndex: 0 })}
    >
      <Nodes nodes={node.children} />
    </div>
  );
}

function View({ node }: NodeProps<"view">) {
  const host = useHost();
  const Component = host.views[node.view];
  const props = host.getPart(node.props);
  const content = useMemo(
    () =>
      props !== undefined && (
        <Component props={props} send={(value) => host.sendEvent(node.id, value)} />
      ),
    [Component, props],
  );
  return (
    <div class={`mmtc-view ${node.grow ? "mmtc-grow" : ""}`} data-id={node.id}>
      {content}
    </div>
  );
}

function Progress({ node }: NodeProps<"progress">) {
  return (
    <span class="mmtc-progress">
      {node.total ? (
        <progress aria-label={node.label} value={node.done} max={node.total} />
      ) : (
        <progress key="unknown" aria-label={node.label} />
      )}
      {node.total ? `${node.done} of ${node.total}` : "Working…"}
    </span>
  );
}

const PHASE_SYMBOLS: Record<Phase, string> = {
  stale: "○",
  preview: "◐",
  sampling: "◔",
  converged: "●",
  problem: "▲",
};

const PHASE_HELP: Record<Phase, string> = {
  stale: "There is no fit of the current data and model.",
  preview: "An approximation, until the exact draws arrive.",
  sampling: "The right model, with too few draws as yet.",
  converged: "There are enough draws, and the chains agree.",
  problem: "The fit failed or did not converge.",
};

/** The phase, followed by its details where style.css finds room for all of them. */
function Status({ node }: NodeProps<"status">) {
  const [phaseText] = node.text.split(" · ");
  const help = `${node.text}. ${PHASE_HELP[node.phase]}`;
  return (
    <span class="mmtc-status" data-phase={node.phase} data-help={help} title={help} role="status">
      <span class="mmtc-status-symbol" aria-hidden="true">
        {PHASE_SYMBOLS[node.phase]}
      </span>{" "}
      {phaseText}
      <span class="mmtc-status-details" aria-hidden="true">
        {node.text.slice(phaseText.length)}
      </span>
    </span>
  );
}

const COMPONENTS: { [Type in NodeType]: ComponentType<NodeProps<Type>> } = {
  ...CONTROLS,
  box: Box,
  menu: Menu,
  present: PresentButton,
  chart: Chart,
  table: Table,
  view: View,
  progress: Progress,
  status: Status,
  heading: ({ node }) => (
    <div class="mmtc-heading" role="heading" aria-level={3}>
      {node.text}
    </div>
  ),
  text: ({ node }) => <p class={node.muted ? "mmtc-muted" : undefined}>{node.text}</p>,
  code: ({ node }) => (
    <pre class="mmtc-code" tabIndex={0}>
      {node.text}
    </pre>
  ),
  note: ({ node }) => (
    <p class="mmtc-note" data-tone={node.tone} role={node.tone === "error" ? "alert" : undefined}>
      {node.text}
    </p>
  ),
};

export function Nodes({ nodes }: { nodes: Node[] }) {
  const counts: Record<string, number> = {};
  return (
    <>
      {nodes.map((node) => {
        const Component = COMPONENTS[node.type] as ComponentType<{ node: Node }>;
        // Keys are numbered per type, so that inserting a note does not remount the chart below it.
        const name = `${node.type} ${node.id ?? (node.type === "box" ? node.kind : "")}`;
        counts[name] = (counts[name] ?? 0) + 1;
        return <Component key={`${name} ${counts[name]}`} node={node} />;
      })}
    </>
  );
}
