import { LabIcon } from "@jupyterlab/ui-components";

const formatNetworkSvg = (attributes: string): string =>
  `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">
    <g ${attributes}>
      <path d="M12 5 4.5 18.5h15z" fill="none" stroke-width="1.6"/>
      <circle cx="12" cy="5" r="3.4"/>
      <circle cx="4.5" cy="18.5" r="2.6"/>
      <circle cx="19.5" cy="18.5" r="2"/>
    </g>
  </svg>`;

export const explorerIcon = new LabIcon({
  name: "mmtc:explorer",
  svgstr: formatNetworkSvg('class="jp-icon-selectable" fill="#2a8fd0" stroke="#2a8fd0"'),
});

/** Grey, like the other icons of the side bar. */
export const libraryIcon = new LabIcon({
  name: "mmtc:library",
  svgstr: formatNetworkSvg('class="jp-icon3 mmtc-lab-icon" fill="#616161"'),
});
