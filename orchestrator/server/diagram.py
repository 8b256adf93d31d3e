"""The graph as a drawing: its usual way, and every other edge that one run has taken."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, permutations

from ...policies.transitions import EDGES, Node
from .history import History

WIDTH, HEIGHT = 1060, 196
BOX_WIDTH, BOX_HEIGHT = 112, 44
_UP, _MIDDLE, _DOWN = 62, 98, 134
_STEP = 156
PLACES: dict[Node, tuple[int, int]] = {  # column, and the height of the centre
    "intake": (0, _MIDDLE),
    "planner": (1, _MIDDLE),
    "test-writer": (2, _UP),
    "implementer": (2, _DOWN),
    "executor": (3, _MIDDLE),
    "policy": (4, _MIDDLE),
    "reviewer": (5, _MIDDLE),
    "deliver": (6, _UP),
    "approval": (6, _DOWN),
}
Point = tuple[float, float]


@dataclass(frozen=True)
class Box:
    name: str
    x: float
    y: float
    visits: int
    current: bool


@dataclass(frozen=True)
class Arrow:
    name: str
    path: str
    kind: str  # unused, taken, last or refused


def draw(history: History) -> tuple[list[Box], list[Arrow]]:
    taken = [(move.source, move.target) for move in history.moves if move.allowed]
    refused = {(move.source, move.target) for move in history.moves if not move.allowed}
    visits = Counter([*(["intake"] if history.started else []), *(target for _, target in taken)])
    boxes = [Box(name, *_centre(name), visits[name], name == history.node) for name in PLACES]
    arrows: list[Arrow] = []
    for source, target in permutations(PLACES, 2):
        edge = source, target
        usual = target in EDGES[source] and (
            PLACES[target][0] - PLACES[source][0] == 1 or edge == ("approval", "deliver")
        )
        if taken[-1:] == [edge]:
            kind = "last"
        elif edge in taken:
            kind = "taken"
        else:
            kind = "refused" if edge in refused else "unused"
        if usual or kind != "unused":
            arrows.append(Arrow(f"{source} → {target}", _path(source, target), kind))
    return boxes, sorted(arrows, key=lambda arrow: (arrow.kind != "unused", arrow.kind == "last"))


def _centre(node: Node) -> Point:
    column, y = PLACES[node]
    return BOX_WIDTH / 2 + 6 + column * _STEP, y


def _path(source: Node, target: Node) -> str:
    (x1, y1), (x2, y2) = _centre(source), _centre(target)
    half, tall = BOX_WIDTH / 2, BOX_HEIGHT / 2
    if x2 - x1 == _STEP:
        middle = (x1 + x2) / 2
        return f"M{x1 + half} {y1} C{middle} {y1} {middle - 8} {y2} {x2 - half - 2} {y2}"
    if x1 == x2:
        way = 1 if y2 > y1 else -1
        return f"M{x1} {y1 + way * tall} V{y2 - way * (tall + 2)}"
    way = -1 if _UP in (y2, y1) and y2 != _DOWN else 1
    lane = _MIDDLE + way * (88 if x2 > x1 or source == "approval" else 78)
    shift = 16 if x2 > x1 else -16  # so that the ways there and back do not coincide
    if y1 == (_DOWN if way < 0 else _UP):  # its neighbour is in the way
        side = x1 + (half if x2 > x1 else -half)
        start = [(side, y1 + way * 12), (side + shift, y1 + way * 12), (side + shift, lane)]
    else:
        start = [(x1 + shift, y1 + way * tall), (x1 + shift, lane)]
    return _rounded([*start, (x2 + shift, lane), (x2 + shift, y2 + way * (tall + 2))])


def _rounded(points: list[Point]) -> str:
    parts = ["M{} {}".format(*points[0])]
    for (before, corner), after in zip(pairwise(points), points[2:], strict=False):
        parts.append("L{} {} Q{} {} {} {}".format(*_towards(corner, before), *corner, *_towards(corner, after)))
    return " ".join([*parts, "L{} {}".format(*points[-1])])


def _towards(start: Point, end: Point) -> Point:
    x, y = (a + max(-8, min(8, b - a)) for a, b in zip(start, end, strict=True))
    return x, y
