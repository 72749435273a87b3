"""The Jupyter Server extension, which creates the user's files and archives them."""

from pathlib import Path

from jupyter_server.serverapp import ServerApp
from jupyter_server.utils import url_path_join

from mmtc_widgets.server.handlers import HANDLERS
from mmtc_widgets.server.work_files import WorkDirectory
from mmtc_widgets.server.work_handlers import WORK_DIRECTORY_SETTING


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: ServerApp) -> None:
    server.web_app.settings[WORK_DIRECTORY_SETTING] = WorkDirectory(Path(server.root_dir))
    routes = [
        (url_path_join(server.base_url, "api/mmtc", name), handler)
        for name, handler in HANDLERS.items()
    ]
    server.web_app.add_handlers(".*$", routes)
