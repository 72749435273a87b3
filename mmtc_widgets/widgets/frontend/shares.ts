// The shares of the selected estimate, as the graph and the grid print them.

/** A smaller share rounds to 0%, and is not highlighted. */
export const MIN_HIGHLIGHTED_SHARE = 0.005;

export const formatShare = (share: number) =>
  share > 0 && share < MIN_HIGHLIGHTED_SHARE ? "<1%" : `${Math.round(100 * share)}%`;
