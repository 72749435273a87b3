"""The routes that download and restore all of the user's work."""

import asyncio
from typing import Any

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from tornado.web import authenticated

from mmtc_widgets.server.work_archive import read_archive, write_archive
from mmtc_widgets.server.work_files import WorkDirectory, WorkError
from mmtc_widgets.server.work_restore import restore_work

WORK_DIRECTORY_SETTING = "mmtc_work_directory"
"""The key of the server's one WorkDirectory in Tornado's settings."""

# Prevents a download or a second restore from seeing half of a restore.
_archive_lock = asyncio.Lock()


class _WorkHandler(APIHandler):
    auth_resource = "contents"

    @property
    def directory(self) -> WorkDirectory:
        directory: WorkDirectory = self.settings[WORK_DIRECTORY_SETTING]
        return directory

    def reply_with_error(self, error: WorkError) -> None:
        self.set_status(400)
        self.finish({"message": str(error)})


class WorkStatusHandler(_WorkHandler):
    """Reports what a download would hold."""

    # The reminder polls this route, which must not keep an idle server alive.
    _track_activity = False

    @authenticated
    @authorized
    async def get(self) -> None:
        """Reply with the `undownloaded` paths, and the reason for each `omitted` one."""
        try:
            self.finish(await asyncio.to_thread(self._read_status))
        except WorkError as error:
            self.reply_with_error(error)

    def _read_status(self) -> dict[str, Any]:
        work = self.directory.read_work()
        undownloaded = [file.path for file in work.files if self.directory.needs_download(file)]
        return {"undownloaded": undownloaded, "omitted": work.omitted}


class WorkArchiveHandler(_WorkHandler):
    """Sends and receives the archive."""

    @authenticated
    @authorized
    async def get(self) -> None:
        """Reply with the ZIP file, or with status 400 and a `message`."""
        try:
            async with _archive_lock:
                work = await asyncio.to_thread(self.directory.read_work)
            content = await asyncio.to_thread(write_archive, work.files)
        except WorkError as error:
            self.reply_with_error(error)
        else:
            self.set_header("Cache-Control", "no-store")
            await self.finish(content, set_content_type="application/zip")
            self.directory.mark_downloaded(work.files)

    @authenticated
    @authorized
    async def post(self) -> None:
        """Restore the ZIP file in the body. Reply with `results`, or status 400 and a `message`."""
        try:
            work = await asyncio.to_thread(read_archive, self.request.body)
        except WorkError as error:
            self.reply_with_error(error)
        else:
            async with _archive_lock:
                results = await asyncio.to_thread(restore_work, self.directory, work)
            self.finish({"results": [result._asdict() for result in results]})


WORK_HANDLERS = {"work/status": WorkStatusHandler, "work/archive": WorkArchiveHandler}
