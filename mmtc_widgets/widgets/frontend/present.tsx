// The Present mode: the widget fills the screen, and explorer.css magnifies it by `--zoom`.

import { useEffect, useRef, useState } from "preact/hooks";
import type { NodeProps } from "./node-types";

export function PresentButton({ node }: NodeProps<"present">) {
  const button = useRef<HTMLButtonElement>(null);
  const [isPresenting, setPresenting] = useState(false);
  const [error, setError] = useState("");
  const getRoot = () => button.current!.closest<HTMLElement>(".mmtc")!;

  useEffect(() => {
    const root = getRoot();
    const listeners = new AbortController();
    const { signal } = listeners;
    const handleChange = () => {
      setPresenting(root.toggleAttribute("data-presenting", document.fullscreenElement === root));
      // Vega's one tooltip stays where it was created, and only the full-screen element is visible.
      const tooltip = document.getElementById("vg-tooltip-element");
      if (tooltip) (document.fullscreenElement ?? document.body).append(tooltip);
      root.dispatchEvent(new Event("mmtc-present"));
    };
    // A browser that passes Escape to the page closes an open menu first.
    const handleKeydown = ({ key }: KeyboardEvent) => {
      if (key !== "Escape" || root.querySelector(":popover-open")) return;
      if (document.fullscreenElement === root) document.exitFullscreen();
    };
    document.addEventListener("fullscreenchange", handleChange, { signal });
    root.addEventListener("keydown", handleKeydown, { signal });
    return () => listeners.abort();
  }, []);

  const togglePresenting = () =>
    (isPresenting ? document.exitFullscreen() : getRoot().requestFullscreen()).then(
      () => setError(""),
      () => setError("This window does not allow full screen. Use the browser's zoom instead."),
    );

  return (
    <>
      <button
        ref={button}
        type="button"
        class={`mmtc-button mmtc-present ${isPresenting ? "mmtc-primary" : ""}`}
        data-id={node.id}
        data-help={node.help}
        title={node.help}
        onClick={togglePresenting}
      >
        {isPresenting ? "Exit (Esc)" : node.label}
      </button>
      {error && (
        <p class="mmtc-note" data-tone="warning" role="alert">
          {error}
        </p>
      )}
    </>
  );
}
