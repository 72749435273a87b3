/** The side panel of tutorials and example networks. */
import type { JupyterFrontEnd } from "@jupyterlab/application";
import { Widget } from "@lumino/widgets";

import { createElement } from "./dom";
import { libraryIcon } from "./icons";
import type { Catalogue, Entry } from "./server";

export const CATEGORY = "Network meta-analysis";
export const COMMANDS = {
  newExplorer: "mmtc:new-explorer",
  showLibrary: "mmtc:show-library",
  openTutorial: "mmtc:open-tutorial",
  openExample: "mmtc:open-example",
  save: "mmtc:save",
  restartKernel: "mmtc:restart-kernel",
  changeKernel: "mmtc:change-kernel",
  downloadWork: "mmtc:download-work",
  restoreWork: "mmtc:restore-work",
} as const;

export class Library extends Widget {
  constructor(
    private commands: JupyterFrontEnd["commands"],
    catalogue: Promise<Catalogue>,
  ) {
    super();
    this.id = "mmtc-library";
    this.addClass("mmtc-lab-library");
    this.title.icon = libraryIcon;
    this.title.caption = "Network meta-analysis: tutorials and examples";
    const renderCommand = (command: string, label: string) =>
      createElement("li", {}, createCommandButton(commands, command, {}, label));
    this.node.append(
      createElement("h2", {}, "Your files"),
      createElement(
        "ul",
        {},
        renderCommand(COMMANDS.downloadWork, "Download my work"),
        renderCommand(COMMANDS.restoreWork, "Restore my work…"),
      ),
    );
    catalogue.then(
      (entries) => this.renderCatalogue(entries),
      (error) => this.node.append(createElement("p", {}, error.message)),
    );
  }

  private renderCatalogue({ tutorials, examples }: Catalogue): void {
    const renderTutorial = (entry: Entry): HTMLElement => {
      const restartButton = createCommandButton(
        this.commands,
        COMMANDS.openTutorial,
        { name: entry.name, forceNew: true },
        "↺",
      );
      restartButton.className = "mmtc-lab-again";
      restartButton.title = restartButton.ariaLabel = `Start “${entry.title}” again in a new copy`;
      const openButton = createCommandButton(
        this.commands,
        COMMANDS.openTutorial,
        { name: entry.name },
        entry.title,
      );
      return createElement("li", {}, openButton, restartButton);
    };
    const renderExample = ({ name, title, description }: Entry): HTMLElement => {
      const caption = createElement("small", {}, description);
      return createElement(
        "li",
        {},
        createCommandButton(this.commands, COMMANDS.openExample, { name }, title, caption),
      );
    };
    this.node.append(
      createElement("h2", {}, "Tutorials"),
      createElement("p", {}, "Each opens your own copy, as you left it."),
      createElement("ul", {}, ...tutorials.map(renderTutorial)),
      createElement("h2", {}, "Example networks"),
      createElement("p", {}, "Each opens in a new Explorer. No code is needed."),
      createElement("ul", {}, ...examples.map(renderExample)),
    );
  }
}

export function createCommandButton(
  commands: JupyterFrontEnd["commands"],
  command: string,
  args: { name?: string; forceNew?: boolean },
  ...label: (Node | string)[]
): HTMLButtonElement {
  const node = createElement("button", {}, ...label);
  // The command may wait for the network, and a second click would make a second copy.
  node.onclick = async () => {
    node.disabled = true;
    await commands.execute(command, args);
    node.disabled = false;
  };
  return node;
}
