"""Lays the report out: a summary, then for each state a sheet for each work plane and the schedule of luminaires."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from ..markup import add
from .contents import Glare, Placed, Plane, Report, State
from .drawings import Plan, add_polar_plot, lux_in_words

NOT_CERTIFIED = (
    "This is not a certified calculation. Footcandle has been checked against analytic cases of the kinds in "
    "CIE 171:2006, by its own authors only. The figures are as good as the model's geometry, materials and luminaire "
    "data. Where an authority or a contract asks for proof, have a qualified person confirm them."
)
_METHOD = {
    "Illuminance": "Rays are traced from each point of the grid, and the light bounces until none is left. It includes "
    "the state's daylight. Points inside furniture, in the margin or outside the room are left out. All lux are "
    "maintained: they have been multiplied by the plane's maintenance factor. "
    "Uniformity is the minimum divided by the mean.",
    "Daylight factor": "The illuminance under the CIE standard overcast sky with the lamps off, as a share of that "
    "in an open field. If the model has no ground, one that reflects 20% is assumed. No maintenance factor is applied.",
    "Glare": "The Unified Glare Rating of CIE 117, for an eye at the camera that looks where the camera does. The "
    "sources are the lamps. A lamp with a visible area under 0.005 m² is rated as if it had that area.",
    "Power": "The rated watts of the luminaires that are on above the plane, divided by the plane's area with its "
    "margin.",
}
_SCHEDULE_KEY = (
    "Lumens and watts are for one luminaire. In each plot the full line is the plane C0-C180, and the broken one "
    "C90-C270."
)
_VERDICTS = {True: ("Pass", "pass"), False: ("Fail", "fail"), None: ("No target", "none")}
_UNKNOWN = "\N{EN DASH}"
# A cell's text, or its text and its style.
_Cell = str | tuple[str, str]


def _table(parent: Element, heads: Sequence[str], rows: Iterable[Sequence[_Cell]], style: str = "") -> list[Element]:
    """Returns its rows. The first column holds names."""
    table = add(add(parent, "div", style="scroll"), "table", style=style)
    top = add(add(table, "thead"), "tr")
    for text in heads:
        add(top, "th", text, scope="col")
    body, made = add(table, "tbody"), []
    for cells in rows:
        made.append(row := add(body, "tr"))
        for cell in cells:
            add(row, "td", *((cell, "") if isinstance(cell, str) else cell))
    return made


def _down(value: float, digits: int) -> float:
    """Rounded down, so that a figure that misses its target never reads as if it met it."""
    return int(value * 10**digits + 1e-9) / 10**digits


def _mean(plane: Plane) -> str:
    return lux_in_words(int(plane.mean_lux) if plane.mean_lux >= 10 else plane.mean_lux)


def _against(text: str, value: float, target: float) -> _Cell:
    return text, "fail" * (value < target)


def _power(plane: Plane) -> str:
    return _UNKNOWN if plane.watts_per_m2 is None else f"{plane.watts_per_m2:.1f}"


def _summary_row(plane: Plane) -> list[_Cell]:
    daylight = plane.mean_daylight_percent
    return [
        plane.name,
        _against(_mean(plane), plane.mean_lux, plane.target_lux),
        lux_in_words(plane.target_lux) if plane.target_lux else _UNKNOWN,
        lux_in_words(plane.min_lux),
        lux_in_words(plane.max_lux),
        _against(f"{_down(plane.uniformity, 2):.2f}", plane.uniformity, plane.target_uniformity),
        _against(f"{_down(daylight, 1):.1f}", daylight, plane.target_daylight_percent),
        _power(plane),
        _VERDICTS[plane.passed],
    ]


def _glare_row(glare: Glare) -> list[_Cell]:
    ugr = "No lamp in sight" if glare.ugr is None else f"{glare.ugr:.1f}" if glare.ugr >= 10 else "Below 10"
    return [glare.camera, ugr, f"{glare.max_ugr:g}" if glare.max_ugr else _UNKNOWN, _VERDICTS[glare.passed]]


def _add_summary(body: Element, report: Report) -> None:
    figures, header = report.figures, add(body, "header")
    add(header, "p", "Lighting report", "kind")
    add(header, "h1", figures.title)
    add(header, "p", f"Calculated by Footcandle on {figures.created[:10]}.", "detail")
    verdicts = {True: "Every target is met.", None: "No target is set.", False: "Some targets are missed."}
    add(header, "p", verdicts[figures.passed], f"verdict {_VERDICTS[figures.passed][1]}")
    heads = "Work plane", "Mean lx", "Target lx", "Min lx", "Max lx", "Uniformity", "Daylight %", "W/m²", "Result"
    for number, state in enumerate(figures.states):
        section = add(body, "section", style="summary")
        add(section, "h2", state.name or "Summary")
        rows = _table(section, heads, map(_summary_row, state.planes))
        for i, (row, key) in enumerate(zip(rows, report.meters, strict=True)):
            if key in report.survey.rooms:
                add(row[0], "a", row[0].text or "", href=f"#plane-{number}-{i}")
                row[0].text = ""
        if state.glare:
            _table(section, ("Glare from camera", "UGR", "Limit", "Result"), map(_glare_row, state.glare))
    for note in figures.notes:
        add(body, "p", note, "detail")
    add(body, "p", NOT_CERTIFIED, "notice")


def _add_plane(section: Element, plane: Plane, grid: tuple[int, ...], has_luminaires: bool) -> None:
    def row(name: str, text: str, value: float, target: float, target_text: str) -> list[_Cell]:
        return [name, text, f"at least {target_text}", _VERDICTS[value >= target]] if target else [name, text, "", ""]

    uniformity, daylight, wanted = plane.uniformity, plane.mean_daylight_percent, plane.target_daylight_percent
    rows: list[list[_Cell]] = [
        row("Mean illuminance", f"{_mean(plane)} lx", plane.mean_lux, plane.target_lux, f"{plane.target_lux:g} lx"),
        ["Minimum and maximum", f"{lux_in_words(plane.min_lux)} to {lux_in_words(plane.max_lux)} lx", "", ""],
        row(
            "Uniformity",
            f"{_down(uniformity, 2):.2f}",
            uniformity,
            plane.target_uniformity,
            f"{plane.target_uniformity:g}",
        ),
        row("Mean daylight factor", f"{_down(daylight, 1):.1f}%", daylight, wanted, f"{wanted:g}%"),
        ["Minimum daylight factor", f"{plane.min_daylight_percent:.1f}%", "", ""],
    ]
    if plane.watts_per_m2 is not None:
        rows.append(["Power", f"{plane.watts_per_m2:.1f} W/m²", "", ""])
    _table(section, ("Figure", "Value", "Target", "Result"), rows)
    facts = (
        f"The plane is {plane.width_m:.2f} by {plane.depth_m:.2f} m and covers {plane.area_m2:.1f} m². "
        + f"It is {plane.height_m:g} m above the floor. " * bool(plane.height_m)
        + f"Its margin, in grey, is {plane.margin_m:g} m. " * bool(plane.margin_m)
        + f"Of its grid of {grid[0]} by {grid[1]} points, {plane.points:,} are read. "
        + f"The maintenance factor is {plane.maintenance_factor:g}."
        + " Letters mark the luminaires." * has_luminaires
    )
    add(section, "p", facts, "detail")


def _add_schedule(body: Element, state: State, placed: list[Placed]) -> None:
    section = add(body, "section", style="schedule")
    add(section, "h2", ": ".join(filter(None, (state.name, "Luminaires"))))
    if not (rows := state.luminaires):
        add(section, "p", "No luminaire is on.")
        return
    cells: list[list[_Cell]] = [
        [
            f"{row.label}  {', '.join(filter(None, (row.name, row.maker)))}",
            f"{row.count:,}",
            lux_in_words(row.lumens),
            _UNKNOWN if row.watts is None else f"{row.watts:g}",
            _UNKNOWN if row.watts is None else f"{row.lumens / row.watts:.0f}",
            "Coloured" if row.kelvin is None else f"{row.kelvin:,.0f}",
            "",
        ]
        for row in rows
    ]
    watts = (
        _UNKNOWN if any(row.watts is None for row in rows) else f"{sum(r.count * (r.watts or 0) for r in rows):,.0f}"
    )
    totals = "Total", f"{len(placed):,}", lux_in_words(sum(row.count * row.lumens for row in rows)), watts, "", "", ""
    heads = "Luminaire", "Count", "Lumens", "Watts", "lm/W", "Kelvin", "Intensity"
    made = _table(section, heads, [*cells, [(text, "total") for text in totals]], "luminaires")
    by_name = {(own.label, own.light.lineage[0] if own.light.lineage else own.label): own for own in reversed(placed)}
    for element, row in zip(made, rows, strict=False):
        add_polar_plot(element[-1], by_name[row.label, row.lamps[0]])
    add(
        section,
        "p",
        _SCHEDULE_KEY,
        "detail",
    )


def report_page(report: Report) -> bytes:
    page = Element("html", lang="en")
    head, body = add(page, "head"), add(page, "body")
    add(head, "meta", charset="utf-8")
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    add(head, "meta", http_equiv="Content-Security-Policy", content=policy)
    add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    add(head, "title", f"{report.figures.title}: lighting report")
    add(head, "style", Path(__file__).with_name("report.css").read_text("utf-8"))
    _add_summary(body, report)
    plans = {key: Plan(report.scene, report.scene.meters[key], room) for key, room in report.survey.rooms.items()}
    for number, (state, survey) in enumerate(zip(report.figures.states, report.survey.states, strict=True)):
        placed = report.luminaires[number]
        for i, (key, plane) in enumerate(zip(report.meters, state.planes, strict=True)):
            if key in plans:
                section = add(body, "section", style="plane", id=f"plane-{number}-{i}")
                add(section, "h2", ": ".join(filter(None, (state.name, plane.name))))
                lux = survey.lux[key] * plane.maintenance_factor
                plans[key].draw(section, f"{number}-{i}", lux, above := report.over(key, placed))
                _add_plane(section, plane, lux.shape, bool(above))
        _add_schedule(body, state, placed)
    add(method := add(body, "section", style="method"), "h2", "Method")
    terms = add(method, "dl")
    for term, text in _METHOD.items():
        add(terms, "dt", term)
        add(terms, "dd", text)
    return b"<!doctype html>\n" + tostring(page, "utf-8", "html")
