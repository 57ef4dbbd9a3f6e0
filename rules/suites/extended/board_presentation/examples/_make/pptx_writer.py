"""Writes a PPTX of one-line text boxes and bar charts, with only the parts LibreOffice needs."""

from __future__ import annotations

import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

from office_specimen import Line

WIDTH, HEIGHT, EMU = 960, 540, 12700
SCHEMAS = "http://schemas.openxmlformats.org"
RELATIONS = f"{SCHEMAS}/officeDocument/2006/relationships"
NAMESPACES = (
    f'xmlns:a="{SCHEMAS}/drawingml/2006/main" xmlns:c="{SCHEMAS}/drawingml/2006/chart" '
    f'xmlns:p="{SCHEMAS}/presentationml/2006/main" xmlns:r="{RELATIONS}"'
)
KINDS = {
    "ppt/presentation.xml": "presentationml.presentation.main",
    "ppt/slides/": "presentationml.slide",
    "ppt/slideLayouts/": "presentationml.slideLayout",
    "ppt/slideMasters/": "presentationml.slideMaster",
    "ppt/charts/": "drawingml.chart",
}


def _relations(*links: tuple[str, str]) -> str:
    body = "".join(
        f'<Relationship Id="r{number}" Type="{RELATIONS}/{kind}" Target="{target}"/>'
        for number, (kind, target) in enumerate(links)
    )
    return f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{body}</Relationships>'


def _part(tag: str, shapes: str = "", after: str = "") -> str:
    return f"<p:{tag} {NAMESPACES}><p:cSld><p:spTree>{shapes}</p:spTree></p:cSld>{after}</p:{tag}>"


def _frame(*points: float) -> str:
    x, y, across, down = (round(value * EMU) for value in points)
    return f'<a:off x="{x}" y="{y}"/><a:ext cx="{across}" cy="{down}"/>'


def _text_box(number: int, line: Line) -> str:
    left, baseline, size, text = line
    return (
        f'<p:sp><p:nvSpPr><p:cNvPr id="{number}" name="Text"/><p:cNvSpPr txBox="1"/><p:nvPr/>'
        f"</p:nvSpPr><p:spPr><a:xfrm>{_frame(left, baseline - size, 860, size * 1.5)}</a:xfrm>"
        '<a:prstGeom prst="rect"/></p:spPr><p:txBody><a:bodyPr wrap="square" lIns="0" tIns="0"/>'
        f'<a:p><a:r><a:rPr sz="{round(size * 100)}"><a:latin typeface="DejaVu Sans"/></a:rPr>'
        f"<a:t>{escape(text)}</a:t></a:r></a:p></p:txBody></p:sp>"
    )


def _chart(bars: dict[str, float]) -> str:
    def points(values: list[object]) -> str:
        body = "".join(f'<c:pt idx="{i}"><c:v>{v}</c:v></c:pt>' for i, v in enumerate(values))
        return f'<c:ptCount val="{len(values)}"/>{body}'

    axes = "".join(
        f'<c:{kind}><c:axId val="{own}"/><c:delete val="0"/><c:crossAx val="{other}"/></c:{kind}>'
        for kind, own, other in (("catAx", 1, 2), ("valAx", 2, 1))
    )
    return (
        f'<c:chartSpace {NAMESPACES}><c:chart><c:autoTitleDeleted val="1"/><c:plotArea><c:barChart>'
        '<c:barDir val="col"/><c:ser><c:idx val="0"/><c:order val="0"/>'
        '<c:spPr><a:solidFill><a:srgbClr val="336699"/></a:solidFill></c:spPr>'
        f"<c:cat><c:strLit>{points(list(bars))}</c:strLit></c:cat>"
        f"<c:val><c:numLit>{points(list(bars.values()))}</c:numLit></c:val></c:ser>"
        f'<c:axId val="1"/><c:axId val="2"/></c:barChart>{axes}</c:plotArea></c:chart>'
        "</c:chartSpace>"
    )


CHART_FRAME = (
    '<p:graphicFrame><p:nvGraphicFramePr><p:cNvPr id="99" name="Chart"/><p:cNvGraphicFramePr/>'
    f"<p:nvPr/></p:nvGraphicFramePr><p:xfrm>{_frame(50, 200, 600, 300)}</p:xfrm><a:graphic>"
    f'<a:graphicData uri="{SCHEMAS}/drawingml/2006/chart"><c:chart r:id="r1"/></a:graphicData>'
    "</a:graphic></p:graphicFrame>"
)


def write_pptx(path: Path, slides: list[list[Line]], charts: dict[int, dict[str, float]]) -> None:
    """`charts` gives the bars for a slide's number."""
    numbers = range(1, len(slides) + 1)
    layout = ("slideLayout", "../slideLayouts/layout.xml")
    order = "".join(f'<p:sldId id="{255 + number}" r:id="r{number}"/>' for number in numbers)
    layouts = '<p:sldLayoutIdLst><p:sldLayoutId id="2147483649" r:id="r0"/></p:sldLayoutIdLst>'
    parts = {
        "_rels/.rels": _relations(("officeDocument", "ppt/presentation.xml")),
        "ppt/presentation.xml": (
            f'<p:presentation {NAMESPACES}><p:sldMasterIdLst><p:sldMasterId id="2147483648" '
            f'r:id="r0"/></p:sldMasterIdLst><p:sldIdLst>{order}</p:sldIdLst>'
            f'<p:sldSz cx="{WIDTH * EMU}" cy="{HEIGHT * EMU}"/></p:presentation>'
        ),
        "ppt/_rels/presentation.xml.rels": _relations(
            ("slideMaster", "slideMasters/master.xml"),
            *(("slide", f"slides/slide{number}.xml") for number in numbers),
        ),
        "ppt/slideMasters/master.xml": _part("sldMaster", after=layouts),
        "ppt/slideMasters/_rels/master.xml.rels": _relations(layout),
        "ppt/slideLayouts/layout.xml": _part("sldLayout"),
        "ppt/slideLayouts/_rels/layout.xml.rels": _relations(
            ("slideMaster", "../slideMasters/master.xml")
        ),
    }
    for number, lines in zip(numbers, slides):
        shapes = "".join(_text_box(index, line) for index, line in enumerate(lines, 2))
        links = [layout]
        if number in charts:
            shapes += CHART_FRAME
            links.append(("chart", f"../charts/chart{number}.xml"))
            parts[f"ppt/charts/chart{number}.xml"] = _chart(charts[number])
        parts[f"ppt/slides/slide{number}.xml"] = _part("sld", shapes)
        parts[f"ppt/slides/_rels/slide{number}.xml.rels"] = _relations(*links)
    types = "".join(
        f'<Override PartName="/{name}" '
        f'ContentType="application/vnd.openxmlformats-officedocument.{kind}+xml"/>'
        for name in parts
        for start, kind in KINDS.items()
        if name.startswith(start) and name.endswith(".xml")
    )
    parts["[Content_Types].xml"] = (
        f'<Types xmlns="{SCHEMAS}/package/2006/content-types"><Default Extension="rels" '
        f'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{types}</Types>'
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as package:
        for name, xml in parts.items():
            package.writestr(name, f'<?xml version="1.0" encoding="UTF-8"?>{xml}')
