"""Writes the documents in this folder. README.md says how to run it."""

import re
import subprocess
import tempfile
import zipfile
from pathlib import Path

import openpyxl
import pikepdf
import pptx
from msoffcrypto.format.ooxml import OOXMLFile

HERE = Path(__file__).parent


def workbook(name, totals):
    book = openpyxl.Workbook()
    for row, total in enumerate(totals, 1):
        book.active.append([row, total])
    book.save(HERE / name)


def convert(source, kind):
    with tempfile.TemporaryDirectory() as scratch:
        profile = f"-env:UserInstallation=file://{scratch}/profile"
        command = [
            "soffice",
            profile,
            "--headless",
            "--convert-to",
            kind,
            "--outdir",
            scratch,
            HERE / source,
        ]
        subprocess.run(command, check=True)
        Path(HERE, f"libreoffice.{kind}").write_bytes(
            Path(scratch, source).with_suffix(f".{kind}").read_bytes()
        )


def share_formulas():
    cells = iter(['<f t="shared" ref="B1:B3" si="0">A1*2</f>'] + ['<f t="shared" si="0"/>'] * 2)
    with zipfile.ZipFile(HERE / "libreoffice.xlsx") as source:
        with zipfile.ZipFile(HERE / "shared.xlsx", "w", zipfile.ZIP_DEFLATED) as shared:
            for name in source.namelist():
                part = source.read(name)
                if name == "xl/worksheets/sheet1.xml":
                    part = re.sub(r"<f[ >].*?</f>", lambda _: next(cells), part.decode())
                shared.writestr(name, part)
    assert next(cells, None) is None


def lock() -> None:
    for name, password in [("password.pdf", "secret"), ("restricted.pdf", "")]:
        with pikepdf.open(HERE / "libreoffice.pdf") as pdf:
            pdf.save(HERE / name, encryption=pikepdf.Encryption(user=password, owner="owner"))
    for source in [HERE / "libreoffice.xlsx", HERE / "libreoffice.pptx"]:
        with source.open("rb") as plain, source.with_stem("password").open("wb") as locked:
            OOXMLFile(plain).encrypt("secret", locked)


workbook("openpyxl.xlsx", ["=A1*2", "=A2*2", "=A3*2"])
workbook("typed.xlsx", [2, "=4", "=-6.5"])
deck = pptx.Presentation()
for number in range(3):
    deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text = f"Slide {number + 1}"
deck.save(HERE / "python-pptx.pptx")
convert("openpyxl.xlsx", "xlsx")
convert("python-pptx.pptx", "pptx")
convert("python-pptx.pptx", "pdf")
share_formulas()
lock()
