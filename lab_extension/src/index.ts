import type { JupyterFrontEnd, JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ILayoutRestorer } from "@jupyterlab/application";
import {
  ICommandPalette,
  ISessionContextDialogs,
  showErrorMessage,
  WidgetTracker,
} from "@jupyterlab/apputils";
import { PageConfig } from "@jupyterlab/coreutils";
import { IDefaultFileBrowser } from "@jupyterlab/filebrowser";
import { ILauncher } from "@jupyterlab/launcher";
import { IMainMenu } from "@jupyterlab/mainmenu";
import { IRenderMimeRegistry } from "@jupyterlab/rendermime";
import { notebookIcon, spreadsheetIcon } from "@jupyterlab/ui-components";
import type { ExplorerDocument } from "./document";
import {
  DOCUMENT_CLASS,
  ExplorerFactory,
  ExplorerModelFactory,
  FACTORY,
  FILE_TYPE,
} from "./document";
import { explorerIcon } from "./icons";
import { CATEGORY, COMMANDS, Library } from "./library";
import { questions } from "./questions";
import { Server } from "./server";
import { SpreadsheetFactory, WORKBOOK } from "./spreadsheet";
import { work } from "./work";

const documents: JupyterFrontEndPlugin<void> = {
  id: "mmtc-widgets:documents",
  description: "Opens .mmtc files and spreadsheets in the Explorer.",
  autoStart: true,
  requires: [IRenderMimeRegistry, ISessionContextDialogs],
  optional: [ILayoutRestorer, IMainMenu, ICommandPalette],
  activate(
    app: JupyterFrontEnd,
    rendermime: IRenderMimeRegistry,
    dialogs: ISessionContextDialogs,
    restorer: ILayoutRestorer | null,
    menu: IMainMenu | null,
    palette: ICommandPalette | null,
  ) {
    const { commands, docRegistry } = app;
    const server = new Server(app.serviceManager.serverSettings);
    const factory = new ExplorerFactory(rendermime, dialogs, server);
    docRegistry.addFileType({
      name: FILE_TYPE,
      displayName: "Network meta-analysis",
      extensions: [".mmtc"],
      fileFormat: "text",
      icon: explorerIcon,
    });
    docRegistry.addFileType({ ...WORKBOOK, icon: spreadsheetIcon });
    docRegistry.addModelFactory(new ExplorerModelFactory());
    docRegistry.addWidgetFactory(factory);
    docRegistry.addWidgetFactory(
      new SpreadsheetFactory(async (path) =>
        commands.execute("docmanager:open", {
          path: await server.createFile("spreadsheet", { path }),
        }),
      ),
    );

    const tracker = new WidgetTracker<ExplorerDocument>({ namespace: "mmtc" });
    factory.widgetCreated.connect((_, tab) => {
      tab.title.icon = explorerIcon;
      tab.toolbar.hide();
      tab.context.pathChanged.connect(() => void tracker.save(tab));
      void tracker.add(tab);
    });
    void restorer?.restore(tracker, {
      command: "docmanager:open",
      args: (tab) => ({ path: tab.context.path, factory: FACTORY }),
      name: (tab) => tab.context.path,
    });

    const isEnabled = (): boolean =>
      !!tracker.currentWidget && tracker.currentWidget === app.shell.currentWidget;
    commands.addCommand(COMMANDS.save, {
      label: "Save the Explorer’s File",
      isEnabled,
      execute: async () => {
        const tab = tracker.currentWidget;
        await tab?.content.commitInput();
        if (tab && tab === app.shell.currentWidget) await commands.execute("docmanager:save");
        else if (tab && !tab.isDisposed) await tab.context.save();
      },
    });
    commands.addKeyBinding({
      command: COMMANDS.save,
      keys: ["Accel S"],
      selector: `.${DOCUMENT_CLASS}`,
    });
    commands.addCommand(COMMANDS.restartKernel, {
      label: "Restart the Explorer’s Kernel",
      isEnabled,
      execute: () => tracker.currentWidget?.content.link.recoverKernel(),
    });
    commands.addCommand(COMMANDS.changeKernel, {
      label: "Change the Explorer’s Kernel…",
      isEnabled,
      execute: () => {
        const session = tracker.currentWidget?.context.sessionContext;
        return session && dialogs.selectKernel(session);
      },
    });
    for (const name of ["restartKernel", "changeKernel"] as const) {
      menu?.kernelMenu.kernelUsers[name].add({ id: COMMANDS[name], isEnabled });
      palette?.addItem({ command: COMMANDS[name], category: CATEGORY });
    }
  },
};

const library: JupyterFrontEndPlugin<void> = {
  id: "mmtc-widgets:library",
  description: "Offers the tutorials and example networks.",
  autoStart: true,
  optional: [ILauncher, ICommandPalette, IDefaultFileBrowser, ILayoutRestorer],
  activate(
    app: JupyterFrontEnd,
    launcher: ILauncher | null,
    palette: ICommandPalette | null,
    files: IDefaultFileBrowser | null,
    restorer: ILayoutRestorer | null,
  ) {
    const { commands, shell } = app;
    const server = new Server(app.serviceManager.serverSettings);
    const catalogue = server.getCatalogue();
    const panel = new Library(commands, catalogue);
    shell.add(panel, "left", { rank: 150 });
    restorer?.add(panel, panel.id);

    const openFile = (newPath: Promise<string>): Promise<unknown> =>
      newPath.then(
        (path) => commands.execute("docmanager:open", { path }),
        (error) => showErrorMessage("It could not be opened", error.message),
      );
    const openExample = ({ name = "poison", cwd = files?.model.path ?? "", forceNew = true }) =>
      openFile(server.createFile("example", { name, directory: cwd, forceNew }));

    commands.addCommand(COMMANDS.newExplorer, {
      label: ({ isPalette }) => (isPalette ? "New Explorer" : "Explorer"),
      caption: "Explore a network meta-analysis, starting from the home-safety trials",
      icon: ({ isPalette }) => (isPalette ? undefined : explorerIcon),
      execute: openExample,
    });
    commands.addCommand(COMMANDS.showLibrary, {
      label: ({ isPalette }) => (isPalette ? "Show Tutorials and Examples" : "Tutorials"),
      caption: "List the tutorials and example networks",
      icon: ({ isPalette }) => (isPalette ? undefined : notebookIcon),
      execute: () => shell.activateById(panel.id),
    });
    commands.addCommand(COMMANDS.openTutorial, {
      label: ({ title }) => `Tutorial: ${title}`,
      execute: ({ name, forceNew = false }) =>
        openFile(
          server.createFile("tutorial", { name: String(name), forceNew: Boolean(forceNew) }),
        ),
    });
    commands.addCommand(COMMANDS.openExample, {
      label: ({ title }) => `Example: ${title}`,
      execute: openExample,
    });

    for (const [rank, command] of [COMMANDS.newExplorer, COMMANDS.showLibrary].entries()) {
      launcher?.add({ command, category: CATEGORY, categoryRank: -1, rank });
      palette?.addItem({ command, category: CATEGORY, args: { isPalette: true } });
    }
    const addToPalette = (command: string) => (entry: { name: string; title: string }) =>
      palette?.addItem({ command, category: CATEGORY, args: entry });
    catalogue.then(
      ({ tutorials, examples }) => {
        tutorials.forEach(addToPalette(COMMANDS.openTutorial));
        examples.forEach(addToPalette(COMMANDS.openExample));
      },
      () => undefined, // The side panel shows the error.
    );

    // `mmtc lab` and Binder open an example, unless the URL names a file or tabs were restored.
    if (PageConfig.getOption("mmtcWelcome") === "true" && launcher) {
      const linkedPath = PageConfig.getOption("treePath");
      void app.restored.then(() => {
        const tabs = [...shell.widgets("main")];
        if (!linkedPath && tabs.every((tab) => tab.id.startsWith("launcher"))) {
          shell.activateById(panel.id);
          return openExample({ forceNew: false });
        }
      });
    }
  },
};

export default [documents, library, questions, work];
