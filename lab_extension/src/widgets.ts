/**
 * Renders ipywidgets in a document that is not a notebook.
 *
 * The widget manager supports only notebooks, so it is given the few members of a notebook's
 * context that it reads. Nothing else in the extension depends on its internals.
 */
import { registerWidgetManager } from "@jupyter-widgets/jupyterlab-manager";
import type { DocumentRegistry } from "@jupyterlab/docregistry";
import type { IRenderMimeRegistry } from "@jupyterlab/rendermime";
import type { Widget } from "@lumino/widgets";

const VIEW_MIME_TYPE = "application/vnd.jupyter.widget-view+json";
type Registration = Parameters<typeof registerWidgetManager>;

export type WidgetRenderer = (modelId: string) => Widget;

/** Registers a widget manager for `context`, which must already have a kernel. */
export async function createWidgetRenderer(
  context: DocumentRegistry.Context,
  sharedRendermime: IRenderMimeRegistry,
): Promise<WidgetRenderer> {
  const { sessionContext, saveState, urlResolver } = context;
  const model = { getMetadata: () => undefined, setMetadata: () => undefined };
  const rendermime = sharedRendermime.clone();
  const registration = registerWidgetManager(
    { sessionContext, saveState, urlResolver, model } as unknown as Registration[0],
    rendermime as unknown as Registration[1],
    [].values(),
  );
  context.disposed.connect(() => registration.dispose());
  // The manager attaches itself in promise callbacks, which have all run by the next task.
  await new Promise((resolve) => setTimeout(resolve));
  return (modelId) => {
    const renderer = rendermime.createRenderer(VIEW_MIME_TYPE);
    const data = { [VIEW_MIME_TYPE]: { model_id: modelId } };
    void renderer.renderModel(rendermime.createModel({ data, trusted: true }));
    return renderer;
  };
}
