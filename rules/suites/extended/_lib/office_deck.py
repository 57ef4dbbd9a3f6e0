"""Reads the text and the chart values of a PPTX's slides, in the order they are shown."""

from __future__ import annotations

import posixpath
import zipfile
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from office_files import Unreadable, require_package

RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"


@dataclass
class Slide:
    paragraphs: list[str]
    plotted: list[float]

    @property
    def text(self) -> str:
        # The bar keeps one paragraph's number from taking the next one's first word as its unit.
        return " | ".join(self.paragraphs)


def _related(package: zipfile.ZipFile, part: str, link: ElementTree.Element) -> str:
    folder, name = posixpath.split(part)
    relations = ElementTree.fromstring(package.read(f"{folder}/_rels/{name}.rels"))
    targets = {relation.attrib["Id"]: relation.attrib["Target"] for relation in relations}
    return posixpath.normpath(posixpath.join(folder, targets[link.attrib[RELATION]])).lstrip("/")


def _paragraph(paragraph: ElementTree.Element) -> str:
    # Fields are left out: a slide number or a date is filled in when the slide is drawn.
    return "".join(
        run.findtext(f"{DRAWING}t", "") if run.tag == f"{DRAWING}r" else " " for run in paragraph
    )


def _slide(package: zipfile.ZipFile, part: str) -> Slide:
    root = ElementTree.fromstring(package.read(part))
    plotted = []
    for link in root.iterfind(".//{*}chart"):
        chart = ElementTree.fromstring(package.read(_related(package, part, link)))
        for series in ("val", "yVal"):
            points = chart.iterfind(f".//{{*}}{series}//{{*}}v")
            plotted += [float(point.text) for point in points if point.text]
    return Slide([_paragraph(paragraph) for paragraph in root.iter(f"{DRAWING}p")], plotted)


def read_slides(path: Path) -> list[Slide]:
    require_package(path)
    main = "ppt/presentation.xml"
    try:
        with zipfile.ZipFile(path) as package:
            links = ElementTree.fromstring(package.read(main)).iterfind("{*}sldIdLst/{*}sldId")
            return [_slide(package, _related(package, main, link)) for link in links]
    except Exception as error:  # Damage surfaces as zip, zlib, XML, key and value errors.
        raise Unreadable(path, "is not a readable deck") from error
