"""A client of the Service, as an application would be: a new connection for each request, and no retry."""

import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from cluster import kube


class Client:
    """While entered, it sends a document every two seconds, whether or not the last has been answered."""

    def __init__(self, service):
        address = kube.api("GET", f"{kube.collection('services')}/{service}")["spec"]["clusterIP"]
        self._url = f"http://{address}:9998/tika"
        self._senders = ThreadPoolExecutor(200)
        self._requests = []
        self._done = threading.Event()

    def __enter__(self):
        self._loop = self._senders.submit(self._keep_sending)
        return self

    def __exit__(self, *_):
        self._done.set()
        self._loop.result()

    def send(self, text):
        """A future with the status, or with what went wrong."""
        self._requests.append(self._senders.submit(self._put, text))
        return self._requests[-1]

    def assert_none_failed(self):
        outcomes = [request.result() for request in self._requests]
        print(f"{outcomes.count(200)} of {len(outcomes)} requests passed")
        assert set(outcomes) == {200}

    def _keep_sending(self):
        while not self._done.wait(2):
            self.send("an ordinary document")

    def _put(self, text):
        headers = {"Content-Type": "application/octet-stream"}
        try:
            request = urllib.request.Request(self._url, text.encode(), headers, method="PUT")
            with urllib.request.urlopen(request, timeout=2 * kube.PATIENCE_SECONDS) as reply:
                reply.read()
                return reply.status
        except OSError as error:
            return repr(error)
