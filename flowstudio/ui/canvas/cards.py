"""How cards and notes are painted."""

import functools
import math
from typing import Literal, NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPixmap, QPolygonF

from flowstudio.graph.catalog import CATALOG
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import missing_essentials
from flowstudio.graph.layout import CARD_WIDTH
from flowstudio.graph.models import FlowNode, GroupNode, NoteNode, PlaceholderNode, TriggerNode
from flowstudio.graph.outlets import Outlet, has_inlet, outlets_of, summary_of, title_of
from flowstudio.graph.values import remembered
from flowstudio.ui.canvas.geometry import (
    ARROW,
    INLET_Y,
    PLUS_OFFSET,
    SHORT_CARD,
    caption_of,
    outlet_heights,
    padded,
)
from flowstudio.ui.canvas.inks import (
    TEXT_ZOOM,
    TITLE_ZOOM,
    draw_icon,
    draw_line_of_text,
    faded,
    font,
    pen,
    text_width,
)
from flowstudio.ui.canvas.marks import NodeMark
from flowstudio.ui.theme import Theme, mix, theme

RADIUS = 10
TITLE_BOX = QRectF(58, 14, 164, 18)
NOTE_PADDING = 14
_TILE = QRectF(13, 14, 36, 36)
_LARGE_LINE = QRectF(58, 14, 170, 36)
_NO_PEN = Qt.PenStyle.NoPen
_STATE_ICONS = {
    "running": "loader",
    "done": "check",
    "failed": "x",
    "skipped": "skip-forward",
    "waiting": "clock",
    "paused": "pause",
}

Difference = Literal["added", "removed", "changed", "moved"]


class Look(NamedTuple):
    """What a card shows besides its node."""

    wired: frozenset[str | None] = frozenset()
    fed: bool = False  # a wire arrives
    editable: bool = True
    inside: bool = False  # in a group or an inline subflow
    hovered: bool = False
    chosen_outlet: Outlet | None = None  # where the keyboard adds and connects
    issue: Literal["error", "warning"] | None = None
    mark: NodeMark | None = None
    active: bool = False
    difference: Difference | None = None
    breakpoint: bool = False
    pinned: bool = False


@remembered
def is_disabled(node: FlowNode) -> bool:
    return isinstance(node.config, ActionConfig) and node.config.disabled


def family_color(node: FlowNode) -> QColor:
    tokens = theme()
    if type(node) is PlaceholderNode:
        return tokens.error
    return tokens.text_faint if is_disabled(node) else tokens.family_color(CATALOG[node.type].family)


def icon_of(node: FlowNode) -> str:
    return "circle-question-mark" if isinstance(node, PlaceholderNode) else CATALOG[node.type].icon


def summary_on(node: FlowNode, look: Look) -> str:
    """Only the outermost trigger starts a run."""
    return "the way in" if look.inside and type(node) is TriggerNode else summary_of(node)


def shows_plus(outlet: Outlet, look: Look) -> bool:
    return look.editable and outlet.branch not in look.wired and outlet.role != "error"


def paint_card(painter: QPainter, box: QRectF, node: FlowNode, look: Look, selected: bool) -> None:
    painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
    painter.setOpacity(0.6 if look.difference == "removed" else 1)
    _paint_body(painter, box, node, look, selected)
    _paint_heading(painter, node, look)
    _paint_ports(painter, box, node, look)
    painter.setOpacity(1)
    _paint_badges(painter, box, look)


def paint_note(painter: QPainter, box: QRectF, node: NoteNode, look: Look, selected: bool) -> None:
    tokens = theme()
    color = tokens.note_color(node.config.color)
    outline = tokens.accent if selected else _status_color(look)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(pen(outline, 1.5) if outline else pen(mix(color, tokens.text, 0.12)))
    painter.setBrush(faded(color, 0.62))  # wires pass beneath, and must show through
    painter.drawRoundedRect(padded(box, -0.5), RADIUS, RADIUS)
    if painter.worldTransform().m11() < TEXT_ZOOM:
        return
    inner = padded(box, -NOTE_PADDING)
    if node.config.label:
        heading = QRectF(inner.left(), inner.top(), inner.width(), 18)
        draw_line_of_text(painter, heading, node.config.label, font(14, bold=True), tokens.text)
        inner.setTop(inner.top() + 24)
    painter.setFont(font(13))
    painter.setPen(tokens.text if node.config.text else tokens.text_muted)
    # No note has room for more, and laying out megabytes would freeze the window.
    text = node.config.text[:20_000] or ("" if node.config.label else "Double-click to write")
    painter.drawText(inner, Qt.TextFlag.TextWordWrap, text)
    if look.editable and (selected or look.hovered):
        painter.setPen(pen(tokens.text_muted, 1.2))
        corner = box.bottomRight() - QPointF(5, 5)
        for length in (4, 9):
            painter.drawLine(corner - QPointF(length, 0), corner - QPointF(0, length))
    _paint_badges(painter, box, look)


def _state_color(mark: NodeMark) -> QColor:
    tokens = theme()
    colors = {"running": tokens.accent, "done": tokens.success, "failed": tokens.error}
    return tokens.text_muted if mark.state == "skipped" else colors.get(mark.state, tokens.warning)


def _status_color(look: Look) -> QColor | None:
    tokens = theme()
    if look.difference:
        colors = {"added": tokens.success, "removed": tokens.error, "changed": tokens.warning}
        return colors.get(look.difference, tokens.text_muted)
    if look.mark:
        return _state_color(look.mark)
    return tokens.accent if look.active else None


def paint_distant_card(painter: QPainter, height: float, node: FlowNode, look: Look, selected: bool) -> None:
    tokens = theme()
    outline = tokens.accent if selected else _status_color(look)
    scale = painter.deviceTransform().m11()
    family = family_color(node).rgb()
    world = painter.worldTransform()
    titled = world.m11() >= TITLE_ZOOM
    rim = outline.rgb() if outline else None
    painter.scale(1 / scale, 1 / scale)
    painter.drawPixmap(0, 0, _distant_card(tokens, height, scale, family, rim, look.issue, titled))
    if titled:
        painter.setWorldTransform(world)
        _paint_large_title(painter, node)


def _paint_large_title(painter: QPainter, node: FlowNode) -> None:
    face, words = font(26), title_of(node)[:80].split()
    on_first = len(words)
    room = 0.92 * _LARGE_LINE.width()  # letters that are drawn this small come out wider than measured
    while on_first > 1 and text_width(" ".join(words[:on_first]), face) > room:
        on_first -= 1
    lines = [" ".join(part) for part in (words[:on_first], words[on_first:]) if part]
    color = theme().text_muted if is_disabled(node) else theme().text
    for number, line in enumerate(lines):
        down = (number - (len(lines) - 1) / 2) * 27
        draw_line_of_text(painter, _LARGE_LINE.translated(0, down), line, face, color)


@functools.lru_cache(maxsize=128)
def _distant_card(
    tokens: Theme,
    card_height: float,
    scale: float,
    family: int,
    outline: int | None,
    issue: str | None,
    titled: bool,
) -> QPixmap:
    """Without their text most cards look alike, so hundreds share a few pictures."""
    width, height = math.ceil(CARD_WIDTH * scale), math.ceil(card_height * scale)
    picture = QPixmap(width, height)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(pen(QColor(outline) if outline else tokens.border_strong))
        painter.setBrush(mix(tokens.surface, QColor(outline), 0.25) if outline else tokens.surface)
        painter.drawRoundedRect(QRectF(0.5, 0.5, width - 1, height - 1), RADIUS * scale, RADIUS * scale)
        painter.scale(scale, scale)
        painter.setPen(_NO_PEN)
        painter.setBrush(QColor(family))
        painter.drawRoundedRect(_TILE, 9, 9)
        if not titled:
            painter.setBrush(faded(tokens.text, 0.35))
            painter.drawRoundedRect(QRectF(62, 20, 100, 9), 4, 4)
            painter.setBrush(faded(tokens.text, 0.14))
            painter.drawRoundedRect(QRectF(62, 37, 130, 8), 4, 4)
        if issue:
            painter.setBrush(tokens.error if issue == "error" else tokens.warning)
            painter.drawEllipse(QPointF(45, 16) if titled else QPointF(212, 20), 9, 9)
    return picture


def _paint_body(painter: QPainter, box: QRectF, node: FlowNode, look: Look, selected: bool) -> None:
    tokens = theme()
    status = _status_color(look)
    outline = tokens.accent if selected else status
    painter.setPen(_NO_PEN)
    if outline and (selected or look.active):
        painter.setBrush(faded(outline, 0.2))
        painter.drawRoundedRect(padded(box, 4), RADIUS + 4, RADIUS + 4)
    else:
        painter.setBrush(QColor(0, 0, 0, 34 if tokens.dark else 8))
        for spread in (1, 2.5):
            painter.drawRoundedRect(
                padded(box, spread).translated(0, spread), RADIUS + spread, RADIUS + spread
            )
    plain = tokens.text_faint if look.hovered else tokens.border_strong
    if isinstance(node, GroupNode):  # a stack of cards
        painter.setPen(pen(plain))
        painter.setBrush(tokens.surface)
        painter.drawRoundedRect(box.adjusted(8.5, 20, -8.5, 5.5), RADIUS - 2, RADIUS - 2)
    inert = is_disabled(node) or isinstance(node, PlaceholderNode) or look.difference == "removed"
    fill = mix(tokens.surface, tokens.canvas, 0.7) if inert else tokens.surface
    painter.setBrush(mix(fill, status, 0.08) if status and look.difference else fill)
    painter.setPen(pen(outline or plain, 1.5 if outline else 1, dashed=inert and not selected))
    painter.drawRoundedRect(padded(box, -0.5), RADIUS, RADIUS)


def _paint_heading(painter: QPainter, node: FlowNode, look: Look) -> None:
    tokens = theme()
    family = family_color(node)
    painter.setPen(_NO_PEN)
    painter.setBrush(faded(family, 0.18 if tokens.dark else 0.12))
    painter.drawRoundedRect(_TILE, 9, 9)
    draw_icon(painter, padded(_TILE, -8), icon_of(node), family)
    summary, color = _second_line(node, look)
    title_color = tokens.text_muted if is_disabled(node) else tokens.text
    title_box = TITLE_BOX if summary else TITLE_BOX.translated(0, 9)
    draw_line_of_text(painter, title_box, title_of(node), font(13, bold=True), title_color)
    draw_line_of_text(painter, TITLE_BOX.translated(0, 18), summary, font(12), color)


def _second_line(node: FlowNode, look: Look) -> tuple[str, QColor]:
    tokens = theme()
    if isinstance(node, PlaceholderNode):
        return summary_of(node), tokens.error
    if is_disabled(node):
        return "Disabled", tokens.text_muted
    if missing := missing_essentials(node.config):
        return f"Not configured: {missing[0].title}", tokens.warning
    return summary_on(node, look) or (
        CATALOG[node.type].title if node.config.label else ""
    ), tokens.text_muted


def _paint_ports(painter: QPainter, box: QRectF, node: FlowNode, look: Look) -> None:
    tokens = theme()
    if look.fed:
        painter.setPen(_NO_PEN)
        painter.setBrush(tokens.success if look.mark else mix(tokens.edge, tokens.text, 0.15))
        tip = QPointF(0, INLET_Y)
        painter.drawPolygon(QPolygonF([tip, tip + QPointF(-ARROW - 1, -5), tip + QPointF(-ARROW - 1, 5)]))
    elif has_inlet(node):
        painter.setPen(pen(tokens.edge, 1.5))
        painter.setBrush(tokens.surface)
        painter.drawEllipse(QPointF(0, INLET_Y), 4, 4)
    heights = outlet_heights(node)
    for outlet in outlets_of(node):
        _paint_outlet(painter, QPointF(box.right(), heights[outlet.branch]), outlet, look, box.height())


def _paint_outlet(painter: QPainter, at: QPointF, outlet: Outlet, look: Look, card_height: float) -> None:
    tokens = theme()
    wired, chosen = outlet.branch in look.wired, outlet == look.chosen_outlet
    noticed = wired or chosen or look.hovered or look.chosen_outlet is not None
    color = tokens.error if outlet.role == "error" and wired else tokens.edge
    color = tokens.accent if chosen else color
    if card_height > SHORT_CARD:
        row = QRectF(at.x() - 174, at.y() - 9, 160, 18)
        ink = tokens.accent if chosen else tokens.text_muted
        draw_line_of_text(painter, row, caption_of(outlet), font(12), ink, Qt.AlignmentFlag.AlignRight)
    elif outlet.role == "error" and noticed:
        row = QRectF(at.x() - 70, at.y() - 3, 60, 13)
        ink = color if wired or chosen else tokens.text_muted
        draw_line_of_text(painter, row, "on error", font(10), ink, Qt.AlignmentFlag.AlignRight)
    painter.setBrush(tokens.surface)
    if shows_plus(outlet, look):
        centre = at + QPointF(PLUS_OFFSET, 0)
        painter.setPen(pen(color, 1.2))
        painter.drawLine(at, centre)
        painter.drawRoundedRect(QRectF(centre.x() - 8.5, centre.y() - 8.5, 17, 17), 5, 5)
        painter.setPen(pen(tokens.accent if chosen else tokens.text_muted, 1.4))
        painter.drawLine(centre - QPointF(3.5, 0), centre + QPointF(3.5, 0))
        painter.drawLine(centre - QPointF(0, 3.5), centre + QPointF(0, 3.5))
    painter.setPen(pen(color, 1.5))
    painter.setBrush(color if wired else tokens.surface)
    radius = 5 if chosen else 3 if outlet.role == "error" and not noticed else 4
    painter.drawEllipse(at, radius, radius)


def _paint_badges(painter: QPainter, box: QRectF, look: Look) -> None:
    """Pills astride the top edge: flags from the left, and what happened from the right."""
    tokens = theme()
    right = box.right() - 10
    if look.issue:
        color = tokens.error if look.issue == "error" else tokens.warning
        right = _pill(painter, right, color, "circle-alert" if look.issue == "error" else "triangle-alert")
    if look.difference:
        right = _pill(painter, right, _status_color(look) or tokens.text, "", look.difference.capitalize())
    elif mark := look.mark:
        words = [f"×{mark.count}"] * (mark.count > 1) + [mark.text[:80]] * bool(mark.text)
        _pill(painter, right, _state_color(mark), _STATE_ICONS[mark.state], " · ".join(words))
    if look.breakpoint:
        painter.setPen(pen(tokens.canvas, 2))
        painter.setBrush(tokens.error)
        painter.drawEllipse(QPointF(3, 3), 7, 7)
    if look.pinned:
        _pill(painter, 34, tokens.accent, "pin")


def _pill(painter: QPainter, right: float, color: QColor, icon: str, text: str = "") -> float:
    """Returns where the next pill to the left may end."""
    face = font(11, bold=True)
    words = min(text_width(text, face) + 1, 130) if text else 0
    lead = 20 if icon else 8
    width = lead + (words + 7 if text else 0)
    box = QRectF(right - width, -10, width, 20)
    painter.setPen(pen(mix(theme().surface, color, 0.55)))
    painter.setBrush(mix(theme().surface, color, 0.14))
    painter.drawRoundedRect(padded(box, -0.5), 9.5, 9.5)
    if icon:
        draw_icon(painter, QRectF(box.left() + (5 if text else 4), -6, 12, 12), icon, color)
    if text:
        draw_line_of_text(painter, QRectF(box.left() + lead, -10, words, 20), text, face, color)
    return box.left() - 4
