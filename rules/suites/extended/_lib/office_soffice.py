"""Recalculates workbooks and renders decks, all in one start of LibreOffice.

A macro does it because `--convert-to` writes one format a start, and may trust cached values.
"""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
from pathlib import Path
from xml.sax.saxutils import escape

from office_files import Unreadable, require_package

TIMEOUT_S = 300
XLSX = "Calc MS Excel 2007 XML"
LIBRARY = 'xmlns:library="http://openoffice.org/2000/library"'
# Mode 0 keeps a document's own macros from running, and its links from being followed.
BASIC = """
Function Opt(key, value)
  Dim p As New com.sun.star.beans.PropertyValue
  p.Name = key : p.Value = value : Opt = p
End Function
Function Fetch(url)
  Fetch = StarDesktop.loadComponentFromURL(url, "_blank", 0, _
    Array(Opt("Hidden", True), Opt("MacroExecutionMode", 0), Opt("UpdateDocMode", 0)))
End Function
Sub Main
  On Error Resume Next
  MkDir "{started}"
  {steps}
  StarDesktop.terminate()
End Sub
"""


class Office:
    """Queues jobs. Each returns the path at which `run` will leave its result."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.steps: list[str] = []
        self.sources: dict[Path, Path] = {}

    def recalculate(self, workbook: Path, scale: tuple[str, str, float] | None = None) -> Path:
        """`scale` is a sheet, a cell, and a factor by which that cell is overwritten."""
        steps = ["doc.calculateAll()"]
        if scale:
            sheet, cell, factor = scale
            steps += [
                f'c = doc.Sheets.getByName("{sheet}").getCellRangeByName("{cell}")',
                f"c.setValue(c.getValue() * {factor})",
                "doc.calculateAll()",
            ]
        return self._queue(workbook, steps, "xlsx", XLSX)

    def render(self, deck: Path) -> Path:
        return self._queue(deck, [], "pdf", "impress_pdf_Export")

    def _queue(self, source: Path, steps: list[str], suffix: str, export: str) -> Path:
        require_package(source)
        # LibreOffice wants a lock file beside what it opens, and mounts are read-only.
        copy = self.scratch / f"in{len(self.sources)}{source.suffix}"
        result = self.scratch / f"out{len(self.sources)}.{suffix}"
        shutil.copyfile(source, copy)
        self.sources[result] = source
        self.steps += [
            "doc = Nothing",
            f'doc = Fetch("{copy.as_uri()}")',
            *steps,
            f'doc.storeToURL("{result.as_uri()}", Array(Opt("FilterName", "{export}")))',
            "doc.close(True)",
        ]
        return result

    def _profile(self, macro: str) -> Path:
        profile = self.scratch / "profile"
        files = {
            # Without this, a first start overwrites the macro with LibreOffice's empty one.
            "registrymodifications.xcu": (
                '<oor:items xmlns:oor="http://openoffice.org/2001/registry">'
                '<item oor:path="/org.openoffice.Setup/Office">'
                '<prop oor:name="ooSetupInstCompleted"><value>true</value></prop>'
                "</item></oor:items>"
            ),
            "basic/script.xlc": (
                f"<library:libraries {LIBRARY}>"
                '<library:library library:name="Standard" library:link="false"/>'
                "</library:libraries>"
            ),
            "basic/Standard/script.xlb": (
                f'<library:library {LIBRARY} library:name="Standard">'
                '<library:element library:name="Audit"/></library:library>'
            ),
            "basic/Standard/Audit.xba": (
                '<script:module xmlns:script="http://openoffice.org/2000/script" '
                f'script:name="Audit" script:language="StarBasic">{escape(macro)}</script:module>'
            ),
        }
        for name, text in files.items():
            path = profile / "user" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        return profile

    def run(self) -> None:
        started = self.scratch / "started"
        profile = self._profile(BASIC.format(started=started, steps="\n  ".join(self.steps)))
        command = ["soffice", f"-env:UserInstallation={profile.as_uri()}", "--headless"]
        command += ["--norestore", "macro:///Standard.Audit.Main"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True) as office:
            try:
                office.wait(TIMEOUT_S)
            except subprocess.TimeoutExpired:
                os.killpg(office.pid, signal.SIGKILL)
                raise
        if not started.exists():
            raise RuntimeError("LibreOffice did not start")
        for result, source in self.sources.items():
            if not result.exists():
                require_component(source)
                raise Unreadable(source, "can't be opened by LibreOffice")


def require_component(source: Path) -> None:
    """Debian ships Calc and Impress apart from soffice, and their absence is no fault of a file."""
    component = "scalc" if source.suffix == ".xlsx" else "simpress"
    if not Path(shutil.which("soffice") or "soffice").resolve().with_name(component).exists():
        raise RuntimeError(f"LibreOffice is installed without {component}")
