"""Scanned documents, whose text only OCR can bring back. The same call always gives the same bytes.

for scan in scans.bulk():
    assert scan.is_whole(server.parse(scan.content).text)

Pages are A4 in colour, with three lines of text: tesseract's time follows the text, and its memory the
pixels. They are drawn with Tika 3's PDFBox, once, and then come from the cache.
"""

import functools
import itertools
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from . import corpus, tika_jars
from .project import require

SOURCE = tika_jars.JAVA_SOURCES / "Scans.java"

# One for each page of a set. None of these words is anywhere else in a document.
MARKERS = [
    f"{colour} {thing}"
    for thing in ("garden", "basket", "feather", "market", "dragon")
    for colour in ("purple", "orange", "golden", "green")
]

# Enough letters for tesseract to tell which way up the page is.
FILLER = ["The pilot brought the vessel to her berth on the evening tide.", "Her cargo is in the ledger."]

# A document's name says what holds its pages, and each page is a format and a resolution.
# The PDFs are at 300 dpi. Tika decodes their images in its heap, where no queue for tesseract can help, and
# unaided Tika 3 in 1Gi fails on a single page at 600.
BULK = {
    "photo-600.jpg": [("jpg", 600)],
    "letters.zip": [("jpg", 300), ("png", 600), ("jpg", 300)],
    "contract.pdf": [("jpg", 300), ("jpg", 300)],
    "page-300.png": [("png", 300)],
    "invoice.eml": [("jpg", 600), ("jpg", 300)],
    "photo-300.jpg": [("jpg", 300)],
    "page-600.png": [("png", 600)],
    "receipts.eml": [("png", 300), ("jpg", 300)],
    "forms.zip": [("jpg", 600), ("png", 300)],
    "note.eml": [("jpg", 300)],
    "report.pdf": [("jpg", 300), ("jpg", 300)],
    "permits.zip": [("png", 300), ("jpg", 300)],
}
MAILS = {f"mail-{number}.eml": [("jpg", 300), ("jpg", 300)] for number in (1, 2, 3)}


@dataclass(frozen=True)
class Scan:
    name: str
    content: bytes = field(repr=False)
    markers: tuple[str, ...]  # a phrase from each page

    def missing(self, text):
        """The markers of the pages that are not in the text."""
        words = " ".join(text.lower().split())
        return [marker for marker in self.markers if marker.lower() not in words]

    def is_whole(self, text):
        return not self.missing(text)


@functools.cache
def bulk():
    """Twelve documents with twenty pages, five of them at 600 dpi."""
    return documents(BULK)


@functools.cache
def mails():
    """Three mails with two scans each."""
    return documents(MAILS)


def documents(layout):
    """The Scans for a layout such as BULK, of up to twenty pages."""
    assert sum(map(len, layout.values())) <= len(MARKERS), "more pages than markers"
    numbers = itertools.count()
    jobs, pages = [], {name: {} for name in layout}
    for name, formats in layout.items():
        for suffix, dpi in formats:
            number = next(numbers)
            image = f"scan-{number}.{suffix}"
            pages[name][image] = MARKERS[number]
            jobs.append(
                ["a4", image, dpi, f"This page is about the {MARKERS[number]} and no other.", *FILLER]
            )
        if name.endswith((".pdf", ".tif")):
            jobs.append([name[-3:], name, *pages[name]])
    folder = _draw(jobs)
    return tuple(Scan(name, _pack(folder, name, each), tuple(each.values())) for name, each in pages.items())


def small_page(marker=MARKERS[0]):
    """A small PNG with one line, which takes tesseract little time or memory. Use a few plain words."""
    folder = _draw([["slip", "page.png", 150, marker]])
    return Scan("page.png", (folder / "page.png").read_bytes(), (marker,))


def long_tiff(pages=24):
    """One TIFF of full pages at 300 dpi, which one tesseract reads. They are all the same page."""
    page = ["a4", "page.png", 300, f"This page is about the {MARKERS[0]}.", *FILLER * 16]
    folder = _draw([page, ["tif", "long.tif", *["page.png"] * pages]])
    return Scan("long.tif", (folder / "long.tif").read_bytes(), (MARKERS[0],) * pages)


def _pack(folder, name, images):
    files = {image: (folder / image).read_bytes() for image in images}
    match Path(name).suffix:
        case ".zip":
            return corpus.zip_of(files)
        case ".eml":
            return corpus.mail(files)
        case ".pdf" | ".tif":
            return (folder / name).read_bytes()
        case _:
            [content] = files.values()
            return content


def _draw(jobs):
    """The folder with what Scans.java writes for these jobs."""
    arguments = ["|".join(map(str, job)) for job in jobs]

    def draw_into(folder):
        java = [require("java"), "-Xmx1g", "-Djava.awt.headless=true", "-cp", tika_jars.tika3().classpath]
        done = subprocess.run([*java, SOURCE, *arguments], cwd=folder, capture_output=True, check=False)
        assert done.returncode == 0, done.stderr.decode()

    key = tika_jars.digest(SOURCE.read_bytes() + str(arguments).encode())
    return tika_jars.cached(f"scans-{key}", draw_into)
