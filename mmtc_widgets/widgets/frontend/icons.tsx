// Inline icons: Voila would fetch an icon font from another host.

import type { IconName } from "./node-types";

const PATHS: Record<IconName, string> = {
  undo: "M5.5 2.5 2 6l3.5 3.5M2 6h8a3.8 3.8 0 0 1 0 7.6H7",
  redo: "M10.5 2.5 14 6l-3.5 3.5M14 6H6a3.8 3.8 0 0 0 0 7.6h3",
  expand: "M9.5 2H14v4.5M14 2 9.5 6.5M6.5 14H2V9.5M2 14l4.5-4.5",
  shrink: "M14 6.5H9.5V2M9.5 6.5 14 2M2 9.5h4.5V14M6.5 9.5 2 14",
  search: "M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0M10.5 10.5 14 14",
  caret: "M4.5 6.5 8 10l3.5-3.5",
};

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="mmtc-icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
