"""An import by a client that never retries. Each document is judged by the text that comes back."""

import hashlib
import http.client
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from . import corpus, scans
from .tika_server import PATIENCE_SECONDS

WHOLE, FAILED, SILENT = "whole", "failed", "silent"
HTML_ROWS_PER_MB = 7580
CULPRITS = {
    "heap": corpus.FILL_HEAP,
    "direct": corpus.FILL_DIRECT_BUFFERS,
    "native": corpus.FILL_NATIVE,
    "crash": corpus.CRASH,
    "hang": corpus.HANG,
}


@dataclass(frozen=True)
class Document:
    name: str
    content: bytes = field(repr=False)
    markers: tuple[str, ...]  # all are in its whole text; none for a culprit

    @property
    def sha256(self):
        return hashlib.sha256(self.content).hexdigest()


def page(number, mb):
    """A web page whose last words are its own."""
    last = f"last word of page {number}."
    content = corpus.html(int(mb * HTML_ROWS_PER_MB)).replace(b"</body>", f"<p>{last}</p></body>".encode())
    return Document(f"page-{number}.html", content, (last,))


def pages(count):
    return [page(number, (0.05, 0.2, 0.05, 1, 0.1, 0.5, 0.05, 3)[number % 8]) for number in range(count)]


def scanned():
    return [Document(scan.name, scan.content, scan.markers) for scan in scans.bulk()]


def culprit(kind, number=0):
    return Document(f"{kind}-{number}.bin", CULPRITS[kind] + b" " * number, ())


def heavy(mib, number):
    """It keeps this much heap alive at once."""
    return Document(f"heavy-{number}.bin", corpus.use_heap(mib) + b" " * number, ("done",))


def spread(documents, among):
    """`among`, with the documents at even distances in it."""
    mixed = list(among)
    for place, document in enumerate(documents, 1):
        mixed.insert(place * len(among) // (len(documents) + 1) + place - 1, document)
    return mixed


def send(port, document, path="/rmeta/text", host="127.0.0.1"):
    """WHOLE, FAILED or SILENT, which is a 200 with text missing."""
    connection = http.client.HTTPConnection(host, port, timeout=4 * PATIENCE_SECONDS)
    headers = {"Content-Disposition": f'attachment; filename="{document.name}"'}
    try:
        connection.request("PUT", path, document.content, headers)
        answer = connection.getresponse()
        text = answer.read().decode(errors="replace")
    except (OSError, http.client.HTTPException):
        return FAILED
    finally:
        connection.close()
    if answer.status != 200:
        return FAILED
    words = " ".join(text.replace("\\n", " ").lower().split())
    return WHOLE if document.markers and all(marker in words for marker in document.markers) else SILENT


@dataclass(frozen=True)
class Import:
    outcomes: list[tuple[Document, str]]

    def good(self, *outcomes):
        return [each.name for each, outcome in self.outcomes if each.markers and outcome in outcomes]

    def culprits(self, *outcomes):
        return [each.name for each, outcome in self.outcomes if not each.markers and outcome in outcomes]

    def faults(self, status):
        """Where it falls short of the promise, given the sizer's status afterwards."""
        named = {(each.get("name"), each.get("sha256")) for each in status["failed_documents"]}
        bad = {(each.name, each.sha256) for each, _ in self.outcomes if not each.markers}
        kinds = {
            "good but not whole": self.good(FAILED, SILENT),
            "a culprit with a 200": self.culprits(SILENT),
            "not named": sorted(name for name, _ in bad - named),
            "named wrongly": sorted(str(name) for name, _ in named - bad),
        }
        return [f"{kind}: {', '.join(names)}" for kind, names in kinds.items() if names]


def run(port, documents, at_once, path="/rmeta/text", host="127.0.0.1"):
    with ThreadPoolExecutor(at_once) as senders:
        outcomes = senders.map(lambda document: send(port, document, path, host), documents)
        return Import(list(zip(documents, outcomes, strict=True)))
