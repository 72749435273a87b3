/** Requests to `mmtc_widgets.server`. */
import { URLExt } from "@jupyterlab/coreutils";
import { ServerConnection } from "@jupyterlab/services";

export interface Entry {
  name: string;
  title: string;
  description: string;
}

export interface Catalogue {
  tutorials: Entry[];
  examples: Entry[];
}

/** The request body of each route that creates a file. `server/handlers.py` mirrors them. */
interface FileRequests {
  tutorial: { name: string; forceNew: boolean };
  example: { name: string; directory: string; forceNew: boolean };
  spreadsheet: { path: string };
  document: { name: string; text: string; siblingPath: string };
}

export interface WorkStatus {
  undownloaded: string[];
  /** The reason, by path, for each file that an archive cannot hold. */
  omitted: Record<string, string>;
}

/** `server/work_restore.py` documents the fields. */
export interface RestoreResult {
  path: string;
  action: "restored" | "kept" | "unchanged" | "failed";
  detail: string;
}

const UNREACHABLE_MESSAGE = "The server cannot be reached. It may have shut down.";
const NOT_LOADED_MESSAGE =
  "The server has shut down, or has not loaded mmtc-widgets. If that is newly installed, restart Jupyter.";

export class Server {
  constructor(private settings: ServerConnection.ISettings) {}

  getCatalogue(): Promise<Catalogue> {
    return this.requestJson("catalogue", {});
  }

  /** Creates a file without overwriting any, and resolves to its path. */
  async createFile<Route extends keyof FileRequests>(
    route: Route,
    body: FileRequests[Route],
  ): Promise<string> {
    const init = { method: "POST", body: JSON.stringify(body) };
    return (await this.requestJson<{ path: string }>(route, init)).path;
  }

  getWorkStatus(): Promise<WorkStatus> {
    return this.requestJson("work/status", {});
  }

  async getWorkArchive(): Promise<Blob> {
    return (await this.sendRequest("work/archive", {})).blob();
  }

  async restoreWorkArchive(archive: Blob): Promise<RestoreResult[]> {
    const init = { method: "POST", body: archive, headers: { "Content-Type": "application/zip" } };
    return (await this.requestJson<{ results: RestoreResult[] }>("work/archive", init)).results;
  }

  private async requestJson<Reply>(route: string, init: RequestInit): Promise<Reply> {
    return (await this.sendRequest(route, init)).json();
  }

  private async sendRequest(route: string, init: RequestInit): Promise<Response> {
    const url = URLExt.join(this.settings.baseUrl, "api/mmtc", route);
    const response = await ServerConnection.makeRequest(url, init, this.settings).catch((cause) => {
      throw new Error(UNREACHABLE_MESSAGE, { cause });
    });
    if (response.ok) return response;
    const { message } = await response.json().catch(() => ({}));
    const fallback =
      response.status === 404
        ? NOT_LOADED_MESSAGE
        : `The server or its proxy replied with status ${response.status} ${response.statusText}.`;
    throw new Error(message ?? fallback);
  }
}
