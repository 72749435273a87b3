"""The routes under /api/mmtc. `lab_extension/src/server.ts` lists their request bodies."""

import asyncio
import re
from base64 import b64decode, b64encode
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any, override

from jupyter_core.utils import ensure_async
from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from tornado.web import authenticated

from mmtc_widgets.server import documents, tutorials
from mmtc_widgets.server.work_handlers import WORK_DIRECTORY_SETTING, WORK_HANDLERS

TUTORIAL_COPY_DIRECTORY = PurePosixPath("mmtc-tutorials")
"""All copies share one directory, so that the notebooks' relative links work."""
_MAX_STEM_LENGTH = 60

# Prevents two concurrent requests from choosing the same unused file name.
_write_lock = asyncio.Lock()


class CatalogueHandler(APIHandler):
    """Lists the tutorials and example networks."""

    auth_resource = "contents"

    @authenticated
    @authorized
    async def get(self) -> None:
        """Reply with the name and title of each."""
        titles = tutorials.read_titles()
        entries = [{"name": name, "title": title} for name, title in titles.items()]
        examples = await asyncio.to_thread(documents.list_examples)
        self.finish({"tutorials": entries, "examples": examples})


class _CopyHandler(APIHandler):
    """Creates a file through Jupyter's contents manager, without overwriting any."""

    auth_resource = "contents"

    @authenticated
    @authorized
    async def post(self) -> None:
        """Reply with the file's `path`, or with status 400 and a `message`."""
        try:
            path = await self.create_file(self.get_json_body() or {})
        except (ValueError, OSError) as error:
            self.set_status(400)
            self.finish({"message": str(error)})
        else:
            self.finish({"path": str(path)})

    async def create_file(self, request_body: dict[str, Any]) -> PurePosixPath:
        """Create the file and return its path.

        Parameters
        ----------
        request_body : dict
            The parsed JSON of the request.
        """
        raise NotImplementedError

    async def write_file(
        self, path: PurePosixPath, create_content: Callable[[], bytes], *, force_new: bool
    ) -> PurePosixPath:
        """Write a file and its parent directories, and return the path that was used.

        Parameters
        ----------
        path : PurePosixPath
            The preferred path, relative to the server's root.
        create_content : callable
            Returns the content. It runs in a thread, and only if a file is needed.
        force_new : bool
            If `path` exists: true writes under a numbered name, false returns the existing file.
        """
        contents = self.contents_manager
        if not force_new and await ensure_async(contents.exists(str(path))):
            return path
        encoded = b64encode(await asyncio.to_thread(create_content)).decode()
        async with _write_lock:
            for directory in reversed(path.parents[:-1]):
                if not await ensure_async(contents.dir_exists(str(directory))):
                    await ensure_async(contents.new({"type": "directory"}, str(directory)))
            parent = "/".join(path.parent.parts)
            name = await ensure_async(contents.increment_filename(path.name, parent, "-"))
            if force_new or name == path.name:
                path = path.with_name(name)
                model = {"type": "file", "format": "base64", "content": encoded}
                await ensure_async(contents.save(model, str(path)))
        return path


class TutorialHandler(_CopyHandler):
    """Copies a tutorial, and any other tutorial file that the user does not yet have."""

    @override
    async def create_file(self, request_body: dict[str, Any]) -> PurePosixPath:
        name = request_body["name"]
        if name not in tutorials.read_titles():
            raise ValueError(f"There is no tutorial {name!r}.")
        source, target = tutorials.TUTORIAL_DIRECTORY, TUTORIAL_COPY_DIRECTORY
        path = await self.write_file(
            target / name, (source / name).read_bytes, force_new=request_body["forceNew"]
        )
        for file in tutorials.list_files():
            await self.write_file(target / file, (source / file).read_bytes, force_new=False)
        return path


class ExampleHandler(_CopyHandler):
    """Writes an example network as an `.mmtc` file."""

    @override
    async def create_file(self, request_body: dict[str, Any]) -> PurePosixPath:
        name = request_body["name"]

        def create_content() -> bytes:
            content = documents.serialize_example(name).encode()
            self.settings[WORK_DIRECTORY_SETTING].register_template(content)
            return content

        path = PurePosixPath(request_body["directory"], f"{name}.mmtc")
        return await self.write_file(path, create_content, force_new=request_body["forceNew"])


class SpreadsheetHandler(_CopyHandler):
    """Writes a spreadsheet's data as an `.mmtc` file in the same directory."""

    @override
    async def create_file(self, request_body: dict[str, Any]) -> PurePosixPath:
        path = PurePosixPath(request_body["path"])
        file = await ensure_async(
            self.contents_manager.get(str(path), type="file", format="base64")
        )
        content = b64decode(file["content"])
        return await self.write_file(
            path.with_suffix(".mmtc"),
            lambda: documents.serialize_spreadsheet(path.stem, content).encode(),
            force_new=True,
        )


class DocumentHandler(_CopyHandler):
    """Writes a document's text as a new `.mmtc` file in the directory of another file."""

    @override
    async def create_file(self, request_body: dict[str, Any]) -> PurePosixPath:
        stem = "-".join(re.findall(r"\w+", request_body["name"]))[:_MAX_STEM_LENGTH] or "network"
        path = PurePosixPath(request_body["siblingPath"]).with_name(f"{stem}.mmtc")
        return await self.write_file(path, request_body["text"].encode, force_new=True)


HANDLERS = {
    "catalogue": CatalogueHandler,
    "tutorial": TutorialHandler,
    "example": ExampleHandler,
    "document": DocumentHandler,
    "spreadsheet": SpreadsheetHandler,
    **WORK_HANDLERS,
}
