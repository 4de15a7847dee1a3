"""Light and dark looks, from one set of tokens in resources/themes."""

import functools
import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Literal

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication

Mode = Literal["system", "light", "dark"]

SPACE = 4  # every margin and gap is a multiple of this
RESOURCES = Path(str(files("flowstudio_resources")))

_FAMILY_HUES = {
    "Flow": "indigo",
    "Basics": "slate",
    "Lists": "teal",
    "Values": "purple",
    "Memory": "orange",
    "Signals": "pink",
    "Tables": "green",
    "Files": "amber",
    "Web": "blue",
    "Code": "orange",
    "AI": "purple",
}
_SYNTAX_HUES = {
    "root": "indigo",
    "property": "blue",
    "key": "blue",
    "function": "purple",
    "keyword": "pink",
    "number": "orange",
    "string": "green",
    "regex": "teal",
    "brace": "amber",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Theme:
    dark: bool
    canvas: QColor
    grid: QColor
    panel: QColor
    surface: QColor
    surface_hover: QColor
    border: QColor
    border_strong: QColor
    text: QColor
    text_muted: QColor
    text_faint: QColor
    accent: QColor
    accent_text: QColor
    accent_soft: QColor
    success: QColor
    warning: QColor
    warning_soft: QColor
    error: QColor
    edge: QColor
    hues: Mapping[str, QColor]
    notes: Mapping[str, QColor]

    def family_color(self, family: str) -> QColor:
        if family in _FAMILY_HUES:
            return QColor(self.hues[_FAMILY_HUES[family]])
        # A plugin's family keeps one colour from launch to launch.
        return QColor(list(self.hues.values())[zlib.crc32(family.encode()) % len(self.hues)])

    def note_color(self, name: str) -> QColor:
        """A note's background, on which `text` is readable."""
        return QColor(self.notes.get(name, self.notes["yellow"]))

    def syntax_color(self, kind: str) -> QColor:
        if kind in _SYNTAX_HUES:
            return QColor(self.hues[_SYNTAX_HUES[kind]])
        return QColor(self.text_faint if kind == "comment" else self.text_muted)

    def soft(self, color: QColor) -> QColor:
        """A background on which `color` is readable."""
        return mix(self.panel, color, 0.13 if self.dark else 0.1)


def mix(base: QColor, other: QColor, share: float) -> QColor:
    return QColor.fromRgbF(
        base.redF() + (other.redF() - base.redF()) * share,
        base.greenF() + (other.greenF() - base.greenF()) * share,
        base.blueF() + (other.blueF() - base.blueF()) * share,
    )


@functools.cache
def _load(name: str) -> Theme:
    raw = json.loads((RESOURCES / "themes" / f"{name}.json").read_bytes())
    colors, hues, notes = (
        {key: QColor(value) for key, value in raw[part].items()} for part in ("colors", "hues", "notes")
    )
    return Theme(dark=name == "dark", hues=hues, notes=notes, **colors)


class ThemeSignals(QObject):
    changed = Signal()

    def __init__(self, app: QApplication) -> None:
        super().__init__(app)
        self._app = app
        self.mode: Mode = "system"
        self.shown = ""
        app.styleHints().colorSchemeChanged.connect(self.refresh)

    def refresh(self) -> None:
        system_is_dark = self._app.styleHints().colorScheme() == Qt.ColorScheme.Dark
        name = self.mode if self.mode != "system" else "dark" if system_is_dark else "light"
        if name != self.shown:
            self.shown = name
            self._app.setPalette(_palette(_load(name)))
            self._app.setStyleSheet(_style_sheet(name))
            self.changed.emit()


@functools.cache
def theme_signals() -> ThemeSignals:
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    return ThemeSignals(app)


def theme() -> Theme:
    return _load(theme_signals().shown or "light")


def apply_theme(app: QApplication, mode: Mode) -> None:
    signals = theme_signals()
    if not signals.shown:
        app.setStyle("Fusion")
        font = app.font()
        font.setFamilies(["Inter", font.family()])
        font.setPixelSize(13)
        app.setFont(font)
    signals.mode = mode
    # Title bars and native dialogs follow this hint.
    schemes = {"light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark, "system": Qt.ColorScheme.Unknown}
    app.styleHints().setColorScheme(schemes[mode])
    signals.refresh()


def ui_font(pixels: int = 13, weight: QFont.Weight = QFont.Weight.Normal) -> QFont:
    font = QApplication.font()
    font.setPixelSize(pixels)
    font.setWeight(weight)
    return font


def mono_font() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setPixelSize(12)
    return font


def _style_sheet(name: str) -> str:
    tokens = _load(name)
    colors = {
        field.name: value
        for field in fields(tokens)
        if isinstance(value := getattr(tokens, field.name), QColor)
    } | {
        "accent_hover": mix(tokens.accent, tokens.text, 0.15),
        "success_soft": tokens.soft(tokens.success),
        "error_soft": tokens.soft(tokens.error),
    }
    folder = RESOURCES / "themes"
    return Template((folder / "widgets.qss").read_text(encoding="utf-8")).substitute(
        {key: color.name() for key, color in colors.items()}, folder=folder.as_posix(), name=name
    )


def _palette(tokens: Theme) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(tokens.surface, tokens.panel)
    for roles, color in (
        ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText), tokens.text),
        ((role.Base, role.ToolTipBase), tokens.surface),
        ((role.AlternateBase,), tokens.canvas),
        ((role.PlaceholderText,), tokens.text_faint),
        ((role.Highlight, role.Accent, role.Link), tokens.accent),
        ((role.HighlightedText,), tokens.accent_text),
        ((role.Mid, role.Dark), tokens.border_strong),
        ((role.Light, role.Midlight), tokens.border),
    ):
        for each in roles:
            palette.setColor(each, color)
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, tokens.text_faint)
    return palette
