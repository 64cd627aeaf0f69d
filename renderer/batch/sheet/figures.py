"""The sheet's figures: a picture, a change with its before and after, and a picture that vanished."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element

from ...figures.markup import add
from ..previews import MAX_SIDE_PX, difference_image, picture_code, read_preview
from ..report import Picture
from .markup import add_image

# A sheet of many pictures embeds smaller ones, so that it can still be mailed.
_MAX_LARGE_PICTURES, _SMALL_SIDE_PX, _TINY_SIDE_PX = 100, 400, 200


def side_px(count: int) -> int:
    return MAX_SIDE_PX if count <= _MAX_LARGE_PICTURES else _SMALL_SIDE_PX


def change_side_px(rank: int) -> int:
    """Each change embeds three pictures, and on a bad day every picture has changed."""
    return side_px(3 * rank) if rank < _MAX_LARGE_PICTURES else _TINY_SIDE_PX


def _details(picture: Picture) -> Iterator[str]:
    asked = {"camera": picture.camera, "frame": picture.frame} | picture.sweep
    yield from (f"{key} {value}" for key, value in asked.items() if value is not None)
    if picture.turn_deg is not None:
        yield f"turned {picture.turn_deg:g}°"
    if picture.preview_ev100 is not None:
        yield f"{'metered ' * bool(picture.metered)}EV100 {picture.preview_ev100:.1f}"
    yield {"rendered": f"{picture.render_s:.2f} s", "skipped": "up to date"}.get(picture.status, picture.status)
    if picture.change == "changed":
        yield f"{picture.changed_percent:.3g}% of pixels changed, by {picture.difference_percent:.2g}% overall"
    elif picture.change == "same":
        yield f"within the threshold ({picture.changed_percent:.2g}% of pixels)" if picture.changed_percent else "same"
    elif picture.change:
        yield "new"


def _figure(parent: Element, name: str, style: str, has_file: bool) -> tuple[Element, Element]:
    """Returns the link that holds its images, and its caption. With no script, the link opens the picture's file."""
    figure = add(parent, "figure", style=style, data_name=name)
    link = add(figure, "a", style="images", href=f"./{quote(name)}") if has_file else add(figure, "div", style="images")
    caption = add(figure, "figcaption")
    add(caption, "b", name)
    return link, caption


def _add_accept_box(caption: Element, name: str) -> None:
    add(
        add(caption, "label", style="accept scripted"), "input", type="checkbox", value=picture_code(name)
    ).tail = "Accept"


def add_picture(parent: Element, picture: Picture, folder: Path, side_px: int, to_accept: bool = False) -> None:
    link, caption = _figure(parent, picture.name, picture.change or picture.status, picture.done)
    if picture.done and (now := read_preview(folder, picture.name)):
        add_image(link, now, side_px, picture.name, "now")
    add(caption, "p", " · ".join(_details(picture)), "detail")
    if picture.error:
        add(caption, "p", picture.error, "error")
    if to_accept:
        _add_accept_box(caption, picture.name)


def add_change(parent: Element, picture: Picture, folder: Path, baseline: Path, side_px: int) -> None:
    link, caption = _figure(parent, picture.name, "changed", has_file=True)
    before, now = (read_preview(own, picture.name) for own in (baseline, folder))
    difference = difference_image(before, now) if before and now and before.size == now.size else None
    for label, image in (("before", before), ("now", now), ("difference", difference)):
        if image:
            add_image(cell := add(link, "span"), image, side_px, f"{picture.name}, {label}", label)
            cell[0].tail = label
    add(caption, "p", " · ".join([picture.file, *_details(picture)]), "detail")
    if before and now and not difference:
        add(caption, "p", "Its size has changed.", "warning")
    _add_accept_box(caption, picture.name)


def add_vanished(parent: Element, name: str, cause: str, baseline: Path) -> None:
    holder, caption = _figure(parent, name, "vanished", has_file=False)
    if before := read_preview(baseline, name):
        add_image(holder, before, _SMALL_SIDE_PX, f"{name}, before")
    add(caption, "p", cause, "error")
    _add_accept_box(caption, name)
