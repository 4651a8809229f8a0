"""Keeps a server's forks busy for as long as a test wants."""

import contextlib
import uuid
from concurrent.futures import ThreadPoolExecutor

from . import corpus
from .project import wait_for
from .tika_server import PATIENCE_SECONDS


class Hold:
    """While entered, a request is in progress in the fork `pid`. Afterwards `reply` is its answer.

    parse: how to send it; by default to the sync pool.
    """

    def __init__(self, server, parse=None):
        self._file = server.work / f"hold-{uuid.uuid4().hex}"
        self._parse = parse or server.parse

    def __enter__(self):
        sender = ThreadPoolExecutor(1)
        self._request = sender.submit(self._parse, corpus.hold(self._file))
        sender.shutdown(wait=False)
        self.pid = wait_for(self._holder, "a fork to take the document", PATIENCE_SECONDS)
        return self

    def __exit__(self, *_):
        self._file.unlink()
        self.reply = self._request.result()

    def _holder(self):
        assert not self._request.done(), f"answered without being held: {self._request.result()}"
        text = self._file.read_text() if self._file.exists() else ""
        return text.endswith("\n") and int(text)


def start_forks(server, count, parse=None):
    """The process ids behind `count` requests at once. Tika starts a fork only when the others are busy."""
    with contextlib.ExitStack() as held:
        return [held.enter_context(Hold(server, parse)).pid for _ in range(count)]
