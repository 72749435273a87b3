/** The form of one question. It needs a kernel only to check an answer. */
import type { IRenderMime } from "@jupyterlab/rendermime";
import { Widget } from "@lumino/widgets";
import { createElement } from "./dom";
import type { QuestionStore, SavedAnswer } from "./question_store";

export const QUESTION_MIME_TYPE = "application/vnd.mmtc.question+json";
const NO_KERNEL_NOTICE =
  "Your answer is kept. To check it, run this cell and those above it, then press the button.";
const CHANGED_DATA_NOTICE =
  "You gave this answer for other data. Work it out again, then press the button.";

/** The output that `mmtc_widgets/tutorial/question_base.py` displays. */
interface QuestionContent {
  id: string;
  title: string;
  question: string;
  options: string[];
  buttonLabel: string;
  details: { title: string; text: string; code?: string }[];
}

/** Resolves to the kernel's feedback, or to undefined if no kernel knows the question. */
export type FeedbackProvider = (request: {
  id: string;
  answer: string;
  isSubmitted: boolean;
}) => Promise<string | undefined>;

/** Converts plain text with `backticks` around code to nodes. */
function formatText(text: string): (Node | string)[] {
  return text
    .split(/`([^`]+)`/)
    .map((part, index) => (index % 2 ? createElement("code", {}, part) : part));
}

function createHeading({ title, question }: QuestionContent): HTMLElement[] {
  return [createElement("b", {}, title), createElement("p", {}, ...formatText(question))];
}

/** A notebook binds unmodified letters, arrows and Enter. In a form they belong to its controls. */
function suppressShortcuts(event: KeyboardEvent): void {
  const isJupyterKey =
    event.ctrlKey ||
    event.metaKey ||
    event.key === "Escape" ||
    (event.shiftKey && event.key === "Enter");
  (event.target as Element).toggleAttribute("data-lm-suppress-shortcuts", !isJupyterKey);
}

export class QuestionForm extends Widget implements IRenderMime.IRenderer {
  private output!: IRenderMime.IMimeModel;
  private content!: QuestionContent;
  private inputs: HTMLInputElement[] = [];
  private readonly feedback = createElement("p", { role: "status" });
  /** A status message that is not saved. */
  private readonly notice = createElement("p", { role: "status", className: "mmtc-lab-muted" });
  private requestCount = 0;

  constructor(
    private readonly store: QuestionStore,
    private readonly requestFeedback: FeedbackProvider,
  ) {
    super({ tag: "form" });
    this.addClass("mmtc-lab-question");
    this.node.addEventListener("keydown", suppressShortcuts);
    this.node.addEventListener("submit", (event) => {
      event.preventDefault();
      void this.checkAnswer(true);
    });
    store.model.metadataChanged.connect(this.showSavedAnswer, this);
  }

  async renderModel(output: IRenderMime.IMimeModel): Promise<void> {
    const content = output.data[QUESTION_MIME_TYPE] as unknown as QuestionContent;
    this.output = output;
    // `updateStaticOutput` causes another render, which must not take the focus from the input.
    if (JSON.stringify(content) === JSON.stringify(this.content)) return;
    this.content = content;
    this.buildControls();
    // The output area inserts this widget after the call, and cannot take an update before that.
    await Promise.resolve();
    if (!this.isDisposed) this.showSavedAnswer();
  }

  private buildControls(): void {
    const { question, options, buttonLabel, details } = this.content;
    const oninput = ({ target }: Event) => {
      this.saveAnswer((target as HTMLInputElement).value, "");
      if (options.length) void this.checkAnswer(false);
    };
    this.inputs = options.length
      ? options.map((value) =>
          createElement("input", { type: "radio", name: "answer", value, oninput }),
        )
      : [
          createElement("input", {
            type: "text",
            ariaLabel: "Your answer",
            placeholder: "A number",
            autocomplete: "off",
            oninput,
            // JupyterLab cancels the implicit submission that Enter causes inside a cell.
            onkeydown: (event) => {
              if (event.key === "Enter") void this.checkAnswer(true);
            },
          }),
        ];
    const controls = this.inputs.map((input) =>
      createElement("label", {}, input, createElement("span", {}, ...formatText(input.value))),
    );
    this.node.replaceChildren(
      ...createHeading(this.content),
      createElement(
        "div",
        { role: options.length ? "radiogroup" : "group", ariaLabel: question },
        ...controls,
      ),
      createElement("button", { type: "submit", className: "jp-mod-styled" }, buttonLabel),
      this.feedback,
      this.notice,
      ...details.map(({ title, text, code }) =>
        createElement(
          "details",
          {},
          createElement("summary", {}, title),
          createElement("p", {}, ...formatText(text)),
          code ? createElement("pre", {}, code) : "",
        ),
      ),
    );
  }

  private saveAnswer(answer: string, feedback: string): void {
    const { id, question } = this.content;
    const checksum = this.store.getAssignment()?.checksum;
    this.requestCount++; // A reply that is still pending concerns an earlier answer.
    this.notice.textContent = "";
    this.store.setAnswer(id, { question, answer, feedback, ...(checksum ? { checksum } : {}) });
  }

  private async checkAnswer(isSubmitted: boolean): Promise<void> {
    const { id } = this.content;
    const answer = this.inputs.find((input) => input.type === "text" || input.checked)?.value ?? "";
    const requestIndex = ++this.requestCount;
    this.notice.textContent = "Checking…";
    const feedback = await this.requestFeedback({ id, answer, isSubmitted });
    // After the cell has run again, another form may have replaced the answer.
    if (requestIndex !== this.requestCount || (this.isDisposed && !this.isSaved(answer))) return;
    if (feedback === undefined) this.notice.textContent = NO_KERNEL_NOTICE;
    else this.saveAnswer(answer, feedback);
  }

  private isSaved(answer: string): boolean {
    return this.store.getAnswer(this.content.id)?.answer === answer;
  }

  private getFeedback(saved: SavedAnswer): string {
    if (saved.answer && saved.checksum !== this.store.getAssignment()?.checksum) {
      return CHANGED_DATA_NOTICE;
    }
    return saved.question === this.content.question ? saved.feedback : "";
  }

  private showSavedAnswer(): void {
    const saved = this.store.getAnswer(this.content.id);
    const answer = saved?.answer ?? "";
    const feedback = saved ? this.getFeedback(saved) : "";
    for (const input of this.inputs) {
      if (input.type === "radio") input.checked = input.value === answer;
      else if (input.value !== answer) input.value = answer;
    }
    this.feedback.replaceChildren(...formatText(feedback));
    if (saved) this.updateStaticOutput(answer, feedback);
  }

  /** Puts the answer in the output's HTML, which exports and other notebook viewers show. */
  private updateStaticOutput(answer: string, feedback: string): void {
    const html = createElement(
      "div",
      { className: "tex2jax_ignore mathjax_ignore" },
      ...createHeading(this.content),
      createElement("p", {}, `Your answer: ${answer}`),
      createElement("p", {}, ...formatText(feedback)),
    ).outerHTML;
    const { data } = this.output;
    if (!this.isDisposed && data["text/html"] !== html) {
      this.output.setData({ data: { ...data, "text/html": html } });
    }
  }
}
