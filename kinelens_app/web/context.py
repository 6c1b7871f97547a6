"""The objects that all request handlers share."""

import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from fastapi import Depends, Request

from kinelens_app.web.jobs.queue import JobQueue
from kinelens_app.web.media import MediaLibrary
from kinelens_app.web.project import Project


@dataclass(frozen=True)
class AppContext:
    """`file_token` is in the URL of each served file, so that other sites cannot embed one."""

    project: Project
    jobs: JobQueue
    media: MediaLibrary = field(default_factory=MediaLibrary)
    file_token: str = field(default_factory=lambda: secrets.token_urlsafe(16))

    def get_file_url(self, path: Path) -> str:
        """It has the absolute path, so that a report's relative links to videos resolve."""
        return f"/files/{self.file_token}/{quote(path.as_posix().removeprefix('/'))}"


async def _get_context(request: Request) -> AppContext:
    return request.app.state.context


Context = Annotated[AppContext, Depends(_get_context)]
