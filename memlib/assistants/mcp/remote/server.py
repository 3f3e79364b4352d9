"""Running the remote server: its port, its log, and the scheduled passes that it can make itself."""

import logging
from collections.abc import Callable
from threading import Event, Thread
from traceback import extract_tb

from memlib.assistants.mcp.http import web_server
from memlib.assistants.mcp.remote.app import build_app
from memlib.assistants.mcp.remote.grants import Grants
from memlib.assistants.mcp.remote.settings import Settings
from memlib.library import Library
from memlib.local.invocation import runnable
from memlib.local.ports import HOST, listen

SECONDS_BETWEEN_RUNS = 3600


def serve_remote(settings: Settings, port: int, log: Callable[[str], None], *, absorb: bool = False) -> None:
    """Serve on loopback until interrupted. With `absorb`, also make the scheduled run now and every hour."""
    grants, stopped = Grants(), Event()
    app = build_app(settings, grants, log)
    listener = listen(port)
    grants.note_server(settings.address.origin)
    logging.basicConfig(level=logging.ERROR, handlers=[FaultLog(log)], force=True)
    log(f"Serving {settings.address.resource} from http://{HOST}:{listener.getsockname()[1]}")
    log(
        f"Give an assistant the first address. {runnable('remote check')} tests it, and {runnable('remote pair')} "
        "lets one in."
    )
    if absorb:
        # A pass survives a kill at any instant, so the exit need not wait for one.
        Thread(target=keep_absorbing, args=(settings.library, log, stopped), daemon=True).start()
    try:
        web_server(app, log_config=None, access_log=False).run([listener])
    finally:
        stopped.set()


def keep_absorbing(location: str, log: Callable[[str], None], stopped: Event) -> None:
    """Do what `memlib schedule` has a scheduler do, until `stopped`.

    Only the kind of a failure is logged, since its words may quote a note.
    """
    while not stopped.is_set():
        try:
            run = Library.run_schedule(location)
        except Exception as error:
            log(f"The scheduled pass failed ({type(error).__name__}). {runnable('status')} says why.")
        else:
            if run.result:
                log("The scheduled pass is done.")
            elif run.put_off:
                log("The scheduled pass is put off for an hour.")
            elif run.absorber:
                log(f"{run.absorber!r} absorbs this library. {runnable('schedule --run --take-over')} moves that.")
        stopped.wait(SECONDS_BETWEEN_RUNS)


class FaultLog(logging.Handler):
    """Logs where other packages met a fault, and never their words, which may quote a token or a note."""

    def __init__(self, log: Callable[[str], None]) -> None:
        super().__init__()
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        kind, _, traceback = record.exc_info or (None, None, None)
        places = [f"{frame.filename}:{frame.lineno}" for frame in extract_tb(traceback)[-3:]]
        where = " > ".join(places) or f"{record.pathname}:{record.lineno}"
        self._log(f"{kind.__name__ if kind else 'An error'} at {where}")
