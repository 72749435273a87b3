/** Renders questions in notebooks, and saves their answers with the notebook. */
import type { JupyterFrontEnd, JupyterFrontEndPlugin } from "@jupyterlab/application";
import type { ISessionContext } from "@jupyterlab/apputils";
import type { NotebookPanel } from "@jupyterlab/notebook";
import type { IRenderMime } from "@jupyterlab/rendermime";
import { Widget } from "@lumino/widgets";
import type { FeedbackProvider } from "./question_form";
import { QUESTION_MIME_TYPE, QuestionForm } from "./question_form";
import type { AssignmentRecord } from "./question_store";
import { QuestionStore } from "./question_store";

const ASSIGNMENT_MIME_TYPE = "application/vnd.mmtc.assignment+json";
const COMM_TARGET = "mmtc.question";
// The lowest rank wins. A question's output also has an ipywidgets view, whose rank is -10.
const RENDERER_RANK = -20;

/** Shows whose data a homework notebook holds, and records that for marking. */
class AssignmentBanner extends Widget implements IRenderMime.IRenderer {
  constructor(private readonly store: QuestionStore) {
    super();
    this.addClass("mmtc-lab-question");
  }

  async renderModel({ data }: IRenderMime.IMimeModel): Promise<void> {
    const content = data[ASSIGNMENT_MIME_TYPE] as unknown as AssignmentRecord & { text: string };
    this.node.textContent = content.text;
    this.store.setAssignment(content);
  }
}

function createFeedbackProvider(sessionContext: ISessionContext): FeedbackProvider {
  return async (request) => {
    const kernel = sessionContext.session?.kernel;
    if (kernel?.connectionStatus !== "connected") return undefined;
    let feedback: string | undefined;
    const comm = kernel.createComm(COMM_TARGET);
    comm.onClose = ({ content }) => {
      feedback = content.data.feedback as string | undefined;
    };
    // The future is rejected if the kernel ends first, which leaves the answer unchecked.
    await comm.open(request).done.catch(() => undefined);
    return feedback;
  };
}

function addRenderers({ content, context }: NotebookPanel): void {
  const store = new QuestionStore(context.model);
  const requestFeedback = createFeedbackProvider(context.sessionContext);
  const renderers = {
    [QUESTION_MIME_TYPE]: () => new QuestionForm(store, requestFeedback),
    [ASSIGNMENT_MIME_TYPE]: () => new AssignmentBanner(store),
  };
  for (const [mimeType, createRenderer] of Object.entries(renderers)) {
    // They create only text nodes from an output, so they are safe in an untrusted notebook.
    content.rendermime.addFactory(
      { safe: true, mimeTypes: [mimeType], createRenderer },
      RENDERER_RANK,
    );
  }
}

export const questions: JupyterFrontEndPlugin<void> = {
  id: "mmtc-widgets:questions",
  description: "Shows the questions of tutorials and homework, and saves their answers.",
  autoStart: true,
  activate(app: JupyterFrontEnd) {
    app.docRegistry.addWidgetExtension("Notebook", {
      createNew: (panel) => addRenderers(panel as NotebookPanel),
    });
  },
};
