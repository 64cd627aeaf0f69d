"""Lays the sheet out for a reviewer: what broke, what changed most, and then every file."""

import base64
import hashlib
import re
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from ...figures.markup import add
from ...formats.files import write_file
from ..privacy import is_private
from ..report import Comparison, FileEntry, Picture, Report, report_path
from .figures import add_change, add_picture, add_vanished, change_side_px, side_px

_TITLE = "Footcandle contact sheet"
_HERE = Path(__file__).parent


def _add_head(page: Element, report: Report, script: str) -> None:
    head, digest = add(page, "head"), base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    # Only our own script may run, and only pictures beside the sheet may be loaded.
    policy = f"default-src 'none'; img-src data: file: 'self'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    add(head, "meta", charset="utf-8")
    add(head, "meta", http_equiv="Content-Security-Policy", content=policy)
    add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    add(head, "title", f"{report.in_words()} · {_TITLE}")
    add(head, "style", (_HERE / "sheet.css").read_text("utf-8"))


def _add_summary(body: Element, report: Report) -> None:
    header = add(body, "header")
    add(header, "h1", _TITLE)
    add(header, "p", "Interrupted: " * (not report.finished) + report.in_words(), "passed" if report.ok else "error")
    add(header, "p", f"Made {report.created.replace('T', ' at ').replace('Z', ' UTC')}.", "detail")
    add(header, "p", f"Options: {' '.join(report.options) or 'the defaults'}", "detail")
    if comparison := report.comparison:
        rule = f"A picture has changed if over {comparison.threshold_percent:g}% of its pixels have."
        add(header, "p", f"Compared with {comparison.folder}. {rule}", "detail")


def _section(body: Element, contents: Element, title: str, count: int, style: str = "") -> Element:
    section = add(body, "section", id=title.lower())
    add(section, "h2", f"{title} ({count})", style)
    add(contents, "a", f"{title} {count}", style, href=f"#{title.lower()}")
    return section


def _add_failures(body: Element, contents: Element, report: Report, anchors: dict[str, str]) -> None:
    """One line for each cause, however many of a file's pictures it stopped."""
    failed: dict[tuple[str, str], list[str]] = {(entry.file, entry.error): [] for entry in report.files if entry.error}
    for picture in report.pictures:
        if picture.error:
            failed.setdefault((picture.file, picture.error), []).append(picture.name)
    if failed:
        rows = add(_section(body, contents, "Failed", len(failed), "error"), "ul")
        for (file, error), names in sorted(failed.items(), key=lambda item: (bool(item[1]), -len(item[1]))):
            add(row := add(rows, "li", data_name=file), "a", file, href=f"#{anchors.get(file, 'files')}")
            extent = f"{len(names)} pictures" if len(names) > 1 else names[0] if names else "the whole file"
            add(row, "span", f" ({extent}) ", "detail")
            add(row, "span", error, "error")


def _add_comparison(
    body: Element, contents: Element, report: Report, comparison: Comparison, folder: Path, baseline: Path
) -> None:
    if vanished := comparison.vanished:
        grid = add(_section(body, contents, "Vanished", len(vanished), "error"), "div", style="grid")
        for name in vanished:
            add_vanished(grid, name, comparison.causes.get(name, ""), baseline)
    if changed := [picture for picture in report.pictures if picture.change == "changed"]:
        section = _section(body, contents, "Changed", len(changed), "warning")
        add(
            section,
            "p",
            "The largest first. Orange is brighter now, blue is darker, and green is another hue.",
            "detail",
        )
        for rank, picture in enumerate(sorted(changed, key=lambda picture: -(picture.difference_percent or 0))):
            add_change(section, picture, folder, baseline, change_side_px(rank))
    if new := [picture for picture in report.pictures if picture.change == "appeared"]:
        grid = add(_section(body, contents, "New", len(new), "passed"), "div", style="grid")
        for picture in new:
            add_picture(grid, picture, folder, side_px(len(report.pictures)), to_accept=True)


def _rows(pictures: list[Picture]) -> list[list[Picture]]:
    """Those that differ only in the last setting that is swept."""
    rows: dict[tuple, list[Picture]] = {}
    for picture in pictures:
        rows.setdefault((picture.camera, picture.frame, picture.turn_deg, *[*picture.sweep.values()][:-1]), []).append(
            picture
        )
    return list(rows.values())


def _add_file(parent: Element, entry: FileEntry, anchor: str, pictures: list[Picture], folder: Path, side: int) -> None:
    article = add(parent, "article", style="wide" * (len(pictures) > 1), id=anchor, data_name=entry.file)
    add(article, "h3", entry.file)
    for message in dict.fromkeys(message for picture in pictures for message in picture.messages):
        add(article, "p", message, "warning")
    if entry.error:
        add(article, "p", entry.error, "error")
    swept = any(picture.sweep for picture in pictures)
    for row in _rows(pictures) if swept else [pictures]:
        holder = add(article, "div", style="row" if swept else "grid")
        for picture in row:
            add_picture(holder, picture, folder, side)


def _add_files(body: Element, contents: Element, report: Report, anchors: dict[str, str], folder: Path) -> None:
    by_file: dict[str, list[Picture]] = {}
    for picture in report.pictures:
        by_file.setdefault(picture.file, []).append(picture)
    entries = [entry for entry in report.files if entry.error or entry.file in by_file]
    section = _section(body, contents, "Files", len(entries))
    add(details := add(section, "details"), "summary", "Index")
    index, files = add(details, "ul", style="index"), add(section, "div", style="grid")
    for entry in entries:
        pictures = by_file.get(entry.file, [])
        states = {picture.change or picture.status for picture in pictures}
        style = "error" if entry.error or "failed" in states else "warning" if "changed" in states else ""
        add(add(index, "li", data_name=entry.file), "a", entry.file, style, href=f"#{anchors[entry.file]}")
        _add_file(files, entry, anchors[entry.file], pictures, folder, side_px(len(report.pictures)))


def _argument(folder: Path, placeholder: str) -> str:
    """Only a path that is public, and that no shell would read as anything else."""
    text = folder.as_posix()
    return text if re.fullmatch(r"[\w.][\w./-]*", text, re.ASCII) and not is_private(text) else placeholder


def _add_accept_bar(body: Element, program: str, folder: Path, baseline: Path) -> None:
    command = f"{program} accept {_argument(folder, 'THIS_RUN')} {_argument(baseline, 'APPROVED_RUN')}"
    bar = add(body, "footer", id="accepting", hidden="", data_command=command)
    add(bar, "input", readonly="", aria_label="The command that accepts the ticked pictures")
    add(bar, "button", "Copy")
    hint = add(body, "noscript")
    add(hint, "p", f"To accept every change, run: {command}", "detail")


def _add_viewer(body: Element) -> None:
    dialog = add(body, "dialog", aria_labelledby="viewer-name")
    bar = add(dialog, "div", style="bar")
    add(bar, "b", id="viewer-name")
    buttons = {"previous": "←", "next": "→", "wipe": "Wipe", "difference": "Difference", "full": "Full size"}
    for action, label in (buttons | {"accept": "Accept", "close": "Close"}).items():
        add(bar, "button", label, data_action=action, aria_label=label if label[0].isalpha() else action.title())
    stage = add(dialog, "div", id="stage")
    for layer in ("under", "over"):
        add(stage, "img", id=layer, alt="", draggable="false")
    add(dialog, "input", type="range", id="wipe", min="0", max="100", value="50", aria_label="Wipe: before, then now")
    add(dialog, "p", style="detail", id="viewer-note", role="status")


def write_sheet(folder: Path, report: Report, baseline: Path | None, program: str) -> Path:
    """`report` is the published one. `program` is how the user calls us."""
    page, script = Element("html", lang="en"), (_HERE / "sheet.js").read_text("utf-8")
    _add_head(page, report, script)
    _add_summary(body := add(page, "body"), report)
    contents = add(body, "nav")
    anchors = {entry.file: f"file-{number}" for number, entry in enumerate(report.files)}
    _add_failures(body, contents, report, anchors)
    if baseline and report.comparison:
        _add_comparison(body, contents, report, report.comparison, folder, baseline)
    _add_files(body, contents, report, anchors, folder)
    add(contents, "input", style="scripted", type="search", placeholder="Filter", aria_label="Filter by name")
    if baseline:
        _add_accept_bar(body, program, folder, baseline)
    _add_viewer(body)
    add(body, "script", script)
    path = report_path(folder, report.shard).with_suffix(".html")
    write_file(path, b"<!doctype html>\n" + tostring(page, "utf-8", "html"))
    return path
