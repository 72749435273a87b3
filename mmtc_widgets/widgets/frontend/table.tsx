// A table of text: its main columns, and on request its details.

import { useState } from "preact/hooks";
import { DownloadButtons } from "./controls";
import type { NodeProps } from "./node-types";
import "./table.css";

/** Lets "2.39 (1.04 to 5.55)" wrap before its limits, and nowhere else. */
function IntervalText({ text }: { text: string }) {
  const index = text.lastIndexOf(" (");
  if (index < 0) return <>{text}</>;
  return (
    <>
      {text.slice(0, index)} <span class="mmtc-limits">{text.slice(index + 1)}</span>
    </>
  );
}

/** Splits the rows into runs that share a heading. */
function groupRows(rows: string[][], headings: string[]) {
  const groups: { heading?: string; rows: string[][] }[] = [];
  rows.forEach((row, index) => {
    const heading = headings[index];
    if (index === 0 || heading !== headings[index - 1]) groups.push({ heading, rows: [] });
    groups[groups.length - 1].rows.push(row);
  });
  return groups;
}

export function Table({ node }: NodeProps<"table">) {
  const [showsDetails, setShowsDetails] = useState(false);
  const { kinds } = node;
  const columnCount = showsDetails ? node.columns.length : node.main;
  return (
    <div class="mmtc-table">
      <div class="mmtc-table-scroll" tabIndex={0}>
        <table>
          <thead>
            <tr>
              {node.columns.slice(0, columnCount).map((heading, index) => (
                <th scope="col" data-kind={kinds[index]}>
                  {kinds[index] === "interval" ? <IntervalText text={heading} /> : heading}
                </th>
              ))}
            </tr>
          </thead>
          {groupRows(node.rows, node.groups).map(({ heading, rows }) => (
            <tbody>
              {heading && (
                <tr>
                  <th scope="rowgroup" colSpan={columnCount}>
                    {heading}
                  </th>
                </tr>
              )}
              {rows.map((row) => (
                <tr>
                  {row.slice(0, columnCount).map((text, index) => (
                    <td data-kind={kinds[index]}>
                      {kinds[index] === "interval" ? <IntervalText text={text} /> : text}
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          ))}
        </table>
      </div>
      <div class="mmtc-table-footer">
        {node.more > 0 && <span class="mmtc-muted">and {node.more} more rows, in the CSV</span>}
        {node.main < node.columns.length && (
          <button type="button" onClick={() => setShowsDetails(!showsDetails)}>
            {showsDetails ? "Fewer columns" : "More columns"}
          </button>
        )}
        <DownloadButtons downloads={node.save} />
      </div>
    </div>
  );
}
