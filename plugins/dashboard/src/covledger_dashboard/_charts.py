"""The geometry of the treemap and of the history's chart."""

import math
from collections.abc import Sequence

import squarify
from attrs import frozen

from ._calls import Json

# Each is drawn for a wide window and for a narrow one, since text that is scaled down cannot be read.
WIDTHS = {"wide": 1100, "narrow": 340}
MAP_HEIGHT, _MOST_TILES, _CHARACTER = 260, 150, 7.3
CHART_HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 280, 52, 24, 14, 30
FAMILIES = {"line": "Lines", "branch": "Branches", "function": "Functions", "region": "Regions"}


@frozen
class Tile:
    entry: Json
    x: float
    y: float
    width: float
    height: float
    label: str
    """Empty where there is no room."""


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"…{text[len(text) - most + 1 :]}"


def treemap(entries: Sequence[Json], whole_width: int) -> list[Tile]:
    """The largest, with an area for each measured line."""
    shown = sorted((each for each in entries if each["total_lines"]), key=lambda e: -e["total_lines"])[:_MOST_TILES]
    sizes = squarify.normalize_sizes([each["total_lines"] for each in shown], whole_width, MAP_HEIGHT) if shown else []
    tiles = []
    for entry, box in zip(shown, squarify.squarify(sizes, 0, 0, whole_width, MAP_HEIGHT), strict=True):
        room = int((box["dx"] - 12) / _CHARACTER) if box["dy"] > 40 else 0
        name = entry["name"].rpartition("/")[2] + "/" * entry["is_folder"]
        label = "" if room < 5 else name if len(name) <= room else f"{name[: room - 1]}…"
        x, y, width, height = (round(box[key], 1) for key in ("x", "y", "dx", "dy"))
        tiles.append(Tile(entry, x, y, width, height, label))
    return tiles


@frozen
class Series:
    family: str
    name: str
    path: str
    points: Sequence[tuple[float, float, float, Json]]
    """(x, y, rate, snapshot)"""


@frozen
class Chart:
    series: Sequence[Series]
    levels: Sequence[tuple[float, int]]
    dates: Sequence[tuple[float, str, str]]
    """(x, text, its anchor)"""
    right: int
    left: int = _LEFT


def progression(snapshots: Sequence[Json], width: int) -> Chart | None:
    """Oldest first, evenly spaced. A family that a snapshot does not measure leaves a break in its line."""
    rates = [rate for each in snapshots for family in FAMILIES if (rate := each[f"{family}_rate"]) is not None]
    if not rates:
        return None
    step = next(n for n in (1, 2, 5, 10, 20, 25) if (max(rates) - min(rates)) * 100 <= n * 4)
    low = max(math.ceil(min(rates) * 100 / step) - 1, 0) * step
    high = min(math.floor(max(rates) * 100 / step) + 1, 100 // step) * step

    def y(percent: float) -> float:
        return round(_TOP + (high - percent) / (high - low) * (CHART_HEIGHT - _TOP - _BOTTOM), 1)

    last = len(snapshots) - 1
    xs = [round(_LEFT + 12 + (at / last if last else 0.5) * (width - _LEFT - _RIGHT - 24), 1) for at in range(last + 1)]
    series = []
    for family, name in FAMILIES.items():
        values = [each[f"{family}_rate"] for each in snapshots]
        points = [(x, y(v * 100), v, each) for x, v, each in zip(xs, values, snapshots, strict=True) if v is not None]
        path = "".join(
            f"{'L' if at and values[at - 1] is not None else 'M'}{xs[at]} {y(value * 100)}"
            for at, value in enumerate(values)
            if value is not None
        )
        series.append(Series(family, name, path, points))
    parts = max(width // 250, 1)
    marks = sorted({round(last * part / parts) for part in range(parts + 1)})
    anchors = {0: "start", last: "end"} if last else {}
    dates = [(xs[at], snapshots[at]["created_at"][:16].replace("T", " "), anchors.get(at, "middle")) for at in marks]
    return Chart(series, [(y(level), level) for level in range(low, high + 1, step)], dates, width - _RIGHT)
