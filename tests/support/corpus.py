"""Documents as bytes, nearly all generated. The same call always gives the same text."""

import email.message
import gzip
import io
import random
import re
import subprocess
import tarfile
import tempfile
import zipfile
import zlib
from pathlib import Path

from .project import require
from .tika_jars import JAVA_SOURCES

MARKER = "harbour"  # in the text of every ordinary document
WORDS = ["the", "of", "and", "tide", "crane", "cargo", "berth", "pilot", "vessel", "anchor", "ledger"]
REAL_SUFFIX = re.compile(r"\.(pdf|docx?|xlsx?|pptx?|odt|rtf|epub|html|eml|msg)")

OOXML = "http://schemas.openxmlformats.org"
OOXML_TYPE = "application/vnd.openxmlformats-officedocument"
RELATIONSHIP = f"{OOXML}/officeDocument/2006/relationships"

# For LoadParser, which every server under test has.
FILL_HEAP = b"%LOAD fill-heap"
FILL_DIRECT_BUFFERS = b"%LOAD fill-direct"
FILL_NATIVE = b"%LOAD fill-native"
CRASH = b"%LOAD crash"
HANG = b"%LOAD hang"


def hold(path):
    """Makes the fork write its process id to path, and keeps it busy until that file is deleted."""
    return f"%LOAD hold {path}".encode()


def use_heap(mib):
    """Makes the fork keep this much heap alive at once, and then answer."""
    return f"%LOAD use-heap {mib}".encode()


def lines(count):
    chance = random.Random(count)
    return [" ".join([MARKER, *chance.choices(WORDS, k=13)]) for _ in range(count)]


def text(size):
    """About size bytes of UTF-8. A rare Greek letter makes Java hold all of it at two bytes a character."""
    block = ("λ " + "\n".join(lines(12)) + "\n").encode()
    return block * (size // len(block))


def html(rows):
    body = "".join(
        f"<tr><td><a href='#{n}'>{n}</a></td><td>{line}</td></tr>" for n, line in enumerate(lines(rows))
    )
    return f"<!DOCTYPE html><html><title>Ledger</title><body><table>{body}</table></body></html>".encode()


def rtf(paragraphs):
    return ("{\\rtf1\\ansi " + "\\par ".join(lines(paragraphs)) + "}").encode()


def pdf(pages, lines_per_page=55):
    """A4 pages, or longer ones where the lines need that."""
    height = max(842, 13 * lines_per_page + 84)
    shown = "".join(f"({line})'" for line in lines(lines_per_page))
    stream = zlib.compress(f"BT/F 11 Tf 13 TL 50 {height - 42} Td{shown} ET".encode())
    kids = " ".join(f"{5 + number} 0 R" for number in range(pages))
    page = b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 %d]/Resources<</Font<</F 3 0 R>>>>/Contents 4 0 R>>"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {pages}/Kids[{kids}]>>".encode(),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
        b"<</Filter/FlateDecode/Length %d>>stream\n%s\nendstream" % (len(stream), stream),
        *[page % height] * pages,
    ]
    body, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    return (
        body
        + table
        + b"trailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % (len(objects) + 1, len(body))
    )


def zip_of(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)  # a fixed date
    return buffer.getvalue()


def tar_gz_of(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return gzip.compress(buffer.getvalue())


def mail(attachments):
    message = email.message.EmailMessage()
    message["From"], message["To"], message["Subject"] = "pilot@example.org", "crane@example.org", "Ledger"
    message.set_content("\n".join(lines(40)))
    for name, content in attachments.items():
        message.add_attachment(content, maintype="application", subtype="octet-stream", filename=name)
    if attachments:  # not a random boundary, and not that of a mail inside this one
        message.set_boundary(f"=={zlib.crc32(b''.join(attachments.values()))}==")
    return message.as_bytes()


def _relationship(kind, target):
    return (
        f'<Relationships xmlns="{OOXML}/package/2006/relationships">'
        f'<Relationship Id="r1" Type="{RELATIONSHIP}/{kind}" Target="{target}"/></Relationships>'
    )


def _ooxml(parts, links=None):
    """A package of parts, each {name: (content type, XML)}, the main one first."""
    overrides = "".join(
        f'<Override PartName="/{name}" ContentType="{OOXML_TYPE}.{kind}+xml"/>'
        for name, (kind, _) in parts.items()
    )
    types = (
        f'<Types xmlns="{OOXML}/package/2006/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f"{overrides}</Types>"
    )
    files = {"[Content_Types].xml": types, "_rels/.rels": _relationship("officeDocument", next(iter(parts)))}
    return zip_of(files | {name: xml for name, (_, xml) in parts.items()} | (links or {}))


def docx(paragraphs):
    body = "".join(f"<w:p><w:r><w:t>{line}</w:t></w:r></w:p>" for line in lines(paragraphs))
    xml = f'<w:document xmlns:w="{OOXML}/wordprocessingml/2006/main"><w:body>{body}</w:body></w:document>'
    return _ooxml({"word/document.xml": ("wordprocessingml.document.main", xml)})


def xlsx(rows):
    namespace = f'xmlns="{OOXML}/spreadsheetml/2006/main" xmlns:r="{RELATIONSHIP}"'
    cells = "".join(
        f'<row r="{n}"><c r="A{n}"><v>{n}</v></c><c r="B{n}" t="inlineStr"><is><t>{line}</t></is></c></row>'
        for n, line in enumerate(lines(rows), 1)
    )
    book = f'<workbook {namespace}><sheets><sheet name="Ledger" sheetId="1" r:id="r1"/></sheets></workbook>'
    sheet = f"<worksheet {namespace}><sheetData>{cells}</sheetData></worksheet>"
    parts = {
        "xl/workbook.xml": ("spreadsheetml.sheet.main", book),
        "xl/sheet.xml": ("spreadsheetml.worksheet", sheet),
    }
    return _ooxml(parts, {"xl/_rels/workbook.xml.rels": _relationship("worksheet", "sheet.xml")})


def odt(paragraphs):
    urn = "urn:oasis:names:tc:opendocument:xmlns"
    body = "".join(f"<text:p>{line}</text:p>" for line in lines(paragraphs))
    content = (
        f'<office:document-content xmlns:office="{urn}:office:1.0" xmlns:text="{urn}:text:1.0">'
        f"<office:body><office:text>{body}</office:text></office:body></office:document-content>"
    )
    return zip_of({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})


def ordinary():
    """Everyday documents by name, one of each kind."""
    files = {
        "report.pdf": pdf(10),
        "letter.docx": docx(1000),
        "ledger.xlsx": xlsx(2000),
        "notes.odt": odt(1000),
        "memo.rtf": rtf(500),
        "page.html": html(1000),
        "log.txt": text(200_000),
    }
    return files | {
        "bundle.zip": zip_of(files),
        "bundle.tar.gz": tar_gz_of(files),
        "message.eml": mail(files),
    }


def small():
    """Documents of a few kB."""
    return [text(2000), html(10), docx(20), rtf(10), pdf(1, 5)]


def real(folder, most):
    """Office documents, PDFs, pages and mail from anywhere below a folder: an even choice of so many."""
    paths = sorted(p for p in Path(folder).rglob("*") if REAL_SUFFIX.fullmatch(p.suffix) and p.is_file())
    assert paths, f"no documents below {folder}"
    count = min(most, len(paths))
    return [paths[n * len(paths) // count].read_bytes() for n in range(count)]


def binary_office(jars):
    """A workbook and a slide show in the formats from before OOXML."""
    return _from_java(jars, ["office"], {}, ["ledger.xls", "talk.ppt"])


def scanned_page(jars, lines_per_page=55, dpi=300):
    """An A4 page scanned in colour, as a JPEG and as a PDF without text."""
    return _from_java(
        jars, ["scan", str(dpi)], {"page.pdf": pdf(1, lines_per_page)}, ["scan.jpg", "scan.pdf"]
    )


def _from_java(jars, action, inputs, outputs):
    with tempfile.TemporaryDirectory() as folder:
        for name, content in inputs.items():
            Path(folder, name).write_bytes(content)
        java = [
            require("java"),
            "-Djava.awt.headless=true",
            "-cp",
            jars.classpath,
            JAVA_SOURCES / "Samples.java",
        ]
        done = subprocess.run(
            [*java, *action, *inputs, *outputs], cwd=folder, capture_output=True, check=False
        )
        assert done.returncode == 0, done.stderr.decode()
        return {name: Path(folder, name).read_bytes() for name in outputs}
