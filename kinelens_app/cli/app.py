"""Label, train, review and report in a browser. The project directory is created if absent."""

import logging
import threading
import webbrowser
from collections.abc import Sequence
from pathlib import Path

from kinelens_app.cli.arguments import Parser

logger = logging.getLogger(__name__)


def run_command(args: Sequence[str]) -> None:
    parser = Parser("app", __doc__)
    add = parser.add_argument
    add("project_directory", type=Path, help="Where the labels, models and reports are stored")
    add("--port", type=int, help="The port on 127.0.0.1 (default: 8420, or else a free one)")
    add("--no_browser", action="store_true", help="Do not open the browser")
    options = parser.parse_args(args)
    if not 0 <= (options.port or 0) <= 65535:
        parser.error(f"--port is {options.port}; it must be from 0 to 65535.")

    from kinelens_app.web.errors import format_text
    from kinelens_app.web.server import AlreadyRunningError, open_server

    try:
        with open_server(options.project_directory, options.port) as server:
            logger.info("{en}\n{zh}".format(**format_text("started", url=server.url)))
            if not options.no_browser:  # With a text browser, the call would block.
                threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
            server.serve_forever()
    except AlreadyRunningError as error:
        if not options.no_browser:
            webbrowser.open(error.url)
        raise
    except KeyboardInterrupt:  # The normal way to stop the server.
        pass
