"""Drawing imports: a few dozen boxes whatever the project's size, with importers above what they import."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from posixpath import commonpath, dirname
from statistics import fmean

from attrs import Factory, define, frozen

from covledger.api import Roles, rate

from ._calls import Json
from ._charts import shortened

WIDTH, HEIGHT, _GAP, _ROW, _COLUMNS, _MARGIN = 156, 50, 28, 100, 6, 20
_ENOUGH_BOXES, _MOST_BOXES, _FEW_ARROWS = 30, 48, 24
Edge = tuple[str, str]


@define
class Box:
    path: str
    """A folder's ends in a slash."""
    files: list[str] = Factory(list)
    covered: int = 0
    total: int = 0
    label: str = ""
    place: str = ""
    """The end of its folder."""
    x: float = 0
    y: float = 0

    @property
    def rate(self) -> float | None:
        return rate(self.covered, self.total)


@frozen
class Arrow:
    source: Box
    target: Box
    count: int
    curve: str
    implied: bool
    """Other arrows lead there too, so in a crowded drawing it shows only with its boxes."""


@frozen
class Drawing:
    boxes: Sequence[Box]
    arrows: Sequence[Arrow]
    left_out: Sequence[Box]
    width: float
    height: float


def draw(entries: Sequence[Json], edges: Sequence[Edge], folder: str, focus: str | None, roles: Roles) -> Drawing:
    """The inside of a folder, or one file between its importers and its imports."""
    measured, prefix = {each["path"]: each for each in entries}, f"{folder}/" if folder else ""
    if focus:
        edges = [edge for edge in edges if focus in edge]
        groups = {path: [path] for path in {focus, *chain.from_iterable(edges)}}
    else:
        known = {*measured, *(path for edge in edges for path in edge if not roles.is_test(path))}
        groups = _grouped([path for path in known if path.startswith(prefix)], prefix)
    home = {path: name for name, paths in groups.items() for path in paths}
    links = Counter((home[a], home[b]) for a, b in edges if a in home and b in home and home[a] != home[b])
    shared = commonpath([dirname(name.rstrip("/")) for name in groups] or [""])
    degree, boxes = Counter(chain.from_iterable(links)), {}
    for name, paths in sorted(groups.items()):
        covered, total = (
            sum(measured[p][key] for p in paths if p in measured) for key in ("covered_lines", "total_lines")
        )
        inside = dirname(name.rstrip("/"))
        label, below = name[len(inside) :].lstrip("/"), inside[len(shared) :].strip("/")
        boxes[name] = Box(name, paths, covered, total, shortened(label, 20), shortened(below, 14))
    ranked = sorted(boxes.values(), key=lambda box: (box.path != focus, -degree[box.path], box.covered - box.total))
    shown = {box.path: box for box in ranked[:_MOST_BOXES]}
    links = Counter({edge: count for edge, count in links.items() if edge[0] in shown and edge[1] in shown})
    order = _importers_first(shown, links)
    place = {name: at for at, name in enumerate(order)}
    onward = {name: [b for a, b in links if a == name and place[b] > place[a]] for name in order}
    rows = _rows(order, onward, {name for edge in links for name in edge})
    width = max(map(len, rows), default=1) * (WIDTH + _GAP) - _GAP + 2 * _MARGIN
    for depth, row in enumerate(rows):
        for column, name in enumerate(row):
            shown[name].x = (width - len(row) * (WIDTH + _GAP) + _GAP) / 2 + column * (WIDTH + _GAP)
            shown[name].y = _MARGIN + depth * _ROW
    direct = _direct(order, onward) if len(links) > _FEW_ARROWS and not focus else links.keys()
    arrows = [
        Arrow(shown[a], shown[b], n, _curve(shown[a], shown[b], shown.values()), (a, b) not in direct)
        for (a, b), n in sorted(links.items())
    ]
    boxes_shown = [shown[name] for row in rows for name in row]
    return Drawing(boxes_shown, arrows, ranked[_MOST_BOXES:], width, len(rows) * _ROW - _ROW + HEIGHT + 2 * _MARGIN)


def _grouped(paths: Sequence[str], prefix: str) -> dict[str, list[str]]:
    """A folder's children, with the largest folders opened for as long as that leaves few enough."""

    def children(inside: Sequence[str], folder: str) -> dict[str, list[str]]:
        found = defaultdict[str, list[str]](list)
        for path in inside:
            name, slash, _ = path[len(folder) :].partition("/")
            found[folder + name + slash].append(path)
        return found

    groups, closed = children(sorted(paths), prefix), set[str]()
    while folders := [name for name in groups if name.endswith("/") and name not in closed]:
        name = max(folders, key=lambda name: len(groups[name]))
        inner = children(groups[name], name)
        # Opening a small folder would only crowd a large project's main ones.
        matters = len(paths) <= _ENOUGH_BOXES or len(groups[name]) * 8 >= len(paths)
        if len(groups) == 1 or (matters and len(groups) + len(inner) - 1 <= _ENOUGH_BOXES):
            del groups[name]
            groups |= inner
        else:
            closed.add(name)
    return groups


def _importers_first(names: Collection[str], links: Mapping[Edge, int]) -> list[str]:
    """An order that few imports run against, by Eades, Lin and Smyth's rule."""
    left, front, back = set(names), [], []
    while left:
        live = [edge for edge in links if edge[0] in left and edge[1] in left]
        out, into = Counter(a for a, _ in live), Counter(b for _, b in live)
        if sinks := sorted(name for name in left if not out[name]):
            back += sinks
            left -= set(sinks)
        else:
            front.append(max(sorted(left), key=lambda name: (not into[name], out[name] - into[name])))
            left.remove(front[-1])
    return [*front, *reversed(back)]


def _rows(order: Sequence[str], onward: Mapping[str, Sequence[str]], linked: Collection[str]) -> list[list[str]]:
    depth = dict.fromkeys(order, 0)
    for name in order:
        depth.update({other: max(depth[other], depth[name] + 1) for other in onward[name]})
    levels = [
        [n for n in order if n in linked and depth[n] == level] for level in range(max(depth.values(), default=0) + 1)
    ]
    rows, across = [], dict[str, float]()

    def under_importers(name: str) -> tuple[float, str]:
        return fmean([across[a] for a in across if name in onward[a]] or [0]), name

    for level in (*levels, [name for name in order if name not in linked]):
        level.sort(key=under_importers)
        for start in range(0, len(level), _COLUMNS):
            rows.append(row := level[start : start + _COLUMNS])
            across |= {name: column - len(row) / 2 for column, name in enumerate(row)}
    return rows


def _direct(order: Sequence[str], onward: Mapping[str, Sequence[str]]) -> set[Edge]:
    reach, direct = dict[str, set[str]](), set()
    for name in reversed(order):
        further = set().union(*(reach[other] for other in onward[name]))
        direct |= {(name, other) for other in onward[name] if other not in further}
        reach[name] = further | set(onward[name])
    return direct


def _curve(source: Box, target: Box, boxes: Collection[Box]) -> str:
    """It crosses each row on its way through a gap, since one that vanished behind a box would seem to end there."""
    down, lean = target.y > source.y, max(min((target.x - source.x) / 10, 50), -50)
    side = 0 if down else 16
    start, end = source.x + WIDTH / 2 + lean + side, target.x + WIDTH / 2 - lean + side
    enter, leave = (0, HEIGHT) if down else (HEIGHT, 0)
    x, y = start, source.y + leave
    path = f"M{x:.0f} {y:.0f}"
    between = {box.y for box in boxes if min(source.y, target.y) < box.y < max(source.y, target.y)}
    for row in (*sorted(between, reverse=not down), target.y):
        lane = start + (end - start) * (row - source.y) / (target.y - source.y or 1)
        for box in boxes if row != target.y else ():
            if box.y == row and box.x - _GAP / 2 <= lane <= box.x + WIDTH + _GAP / 2:
                across = (lane - box.x) / WIDTH
                lane = box.x + (-6 - 16 * max(across, 0) if across < 0.5 else WIDTH + 6 + 16 * max(1 - across, 0))
                break
        middle = (y + row + enter) / 2
        path += f"C{x:.0f} {middle:.0f} {lane:.0f} {middle:.0f} {lane:.0f} {row + enter:.0f}"
        x, y = lane, row + leave
        path += f"V{y:.0f}" * (row != target.y)
    return path
