"""A condition as text, and as rows of field, operator and value over that same text."""

import re
from typing import Any

from PySide6.QtWidgets import QFrame, QSizePolicy, QWidget

from flowstudio.expressions import (
    OPERATORS,
    OPERATORS_WITHOUT_VALUE,
    Comparison,
    check_expression,
    check_template,
    evaluate,
    highlight,
    join_conditions,
    quote,
    references,
    split_conditions,
)
from flowstudio.graph.fields import Kind
from flowstudio.ui.inspector.completion import completions
from flowstudio.ui.inspector.controls import Dropdown, link_button, lock, order_tabs, small_button
from flowstudio.ui.inspector.editor import Owner, note_label
from flowstudio.ui.inspector.expression_box import ExpressionBox
from flowstudio.ui.inspector.expressions import SourceEditor
from flowstudio.ui.inspector.scalars import Key
from flowstudio.ui.inspector.slots import Slot
from flowstudio.ui.theme import SPACE
from flowstudio.ui.widgets import column, row

# A leading zero makes a postcode or an id, which is text.
_CONSTANT = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?|true|false|null")


def _is_string(source: str) -> bool:
    spans = highlight(source)
    quoted = len(spans) == 1 and spans[0].kind == "string" and source[0] in "'\""
    return quoted and check_expression(source, frozenset()) is None


def value_source(typed: str, roots: frozenset[str]) -> str:
    """The expression for what was typed as a value: paid is text, while 12 and input.limit are not."""
    text = typed.strip()
    if _CONSTANT.fullmatch(text) or _is_string(text):
        return text
    read = references(text)
    if read and read[0].path[0] in roots and len(read[0].path) > 1 and read[0][1:] == (0, len(text)):
        return text
    braces = [span for span in highlight(text, True) if span.kind == "brace"]
    if not braces or check_template(text, roots):
        return quote(text)
    if len(braces) == 2 and (braces[0].start, braces[1].end) == (0, len(text)):
        return text[2:-2].strip()
    pieces, position = [], 0
    for opening, closing in zip(braces[::2], braces[1::2], strict=True):
        pieces += [quote(text[position : opening.start]), f"({text[opening.end : closing.start].strip()})"]
        position = closing.end
    return " + ".join(pieces + ([quote(text[position:])] if text[position:] else []))


def value_text(source: str, roots: frozenset[str]) -> str:
    """What to type to get this expression."""
    if _is_string(source) and value_source(text := evaluate(source, {}), roots) == quote(text):
        return str(text)
    return source if not source or value_source(source, roots) == source else f"{{{{ {source} }}}}"


class _Row(QWidget):
    def __init__(self, builder: "ConditionBuilder") -> None:
        super().__init__(builder)
        self.field = builder.make_box("Field", template=False)
        self.value = builder.make_box("Value", template=True)
        self.operator = Dropdown(self)
        self.operator.setAccessibleName("Operator")
        self.operator.offer([(caption, key) for key, caption in OPERATORS.items()])
        widest = max(map(self.fontMetrics().horizontalAdvance, OPERATORS.values()))
        self.operator.setFixedWidth(widest + 10 * SPACE)
        self.operator.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.operator.currentIndexChanged.connect(builder.write)
        remove = small_button("x", "Remove this comparison", lambda: builder.remove(self))
        second = row(self.operator, self.value, gap=1)
        second.setStretch(1, 1)
        second.addStretch(0)
        self.setLayout(column(row(self.field, remove, gap=1), second, gap=1))

    def display(self, comparison: Comparison, roots: frozenset[str]) -> None:
        self.field.set_text(comparison.field)
        self.operator.choose(comparison.operator)
        self.value.set_text(value_text(comparison.value, roots))
        self.read(roots)

    def read(self, roots: frozenset[str]) -> Comparison:
        field, operator = self.field.text().strip(), self.operator.chosen
        self.value.setVisible(operator not in OPERATORS_WITHOUT_VALUE)
        self.field.decorate(check_expression(self.field.text(), roots) if field else None)
        self.value.decorate(check_template(self.value.text(), roots))
        return Comparison(field, operator, value_source(self.value.text(), roots))


class ConditionBuilder(QFrame):
    def __init__(self, editor: "ConditionEditor") -> None:
        super().__init__(editor)
        self.editor = editor
        self.rows: list[_Row] = []
        self._written: str | None = None
        self._list = column(gap=2)
        self.joiner = Dropdown(self)
        self.joiner.setAccessibleName("How the comparisons combine")
        self.joiner.offer([("All of these are true", "&&"), ("Any of these is true", "||")])
        self.joiner.currentIndexChanged.connect(self.write)
        self._add = link_button("plus", "Add comparison", self.add)
        self.too_rich = note_label("The builder cannot show this expression. Edit it below, or clear it.")
        self.setLayout(column(self.too_rich, self.joiner, self._list, row(self._add, None), gap=1))

    def make_box(self, name: str, *, template: bool) -> ExpressionBox:
        editor, context = self.editor, self.editor.context
        box = ExpressionBox(self, 1, template)
        box.setAccessibleName(name)
        box.setPlaceholderText(name)
        box.complete = lambda before: completions(
            before, template, context.roots(editor), context.scope(editor) or {}, context.known_names()
        )
        box.spell_field = editor.spell_field
        if context.history:
            box.use_history(*context.history)
        box.textChanged.connect(self.write)
        box.left.connect(context.editing_finished)
        return box

    def display(self, source: str) -> None:
        if source == self._written and source:
            return
        self._written = None
        conditions = split_conditions(source)
        comparisons = (
            conditions.comparisons if conditions else () if source.strip() else (Comparison("", "==="),)
        )
        while len(self.rows) != len(comparisons):
            self._drop(self.rows[-1]) if len(self.rows) > len(comparisons) else self._append()
        for line, comparison in zip(self.rows, comparisons, strict=True):
            line.display(comparison, self.editor.context.roots(self.editor))
        self.joiner.choose(conditions.joiner if conditions else "&&")
        self.joiner.setVisible(len(self.rows) > 1)
        self.too_rich.setVisible(not comparisons)
        self._add.setVisible(bool(comparisons))

    def write(self) -> None:
        roots = self.editor.context.roots(self.editor)
        comparisons = [comparison for line in self.rows if (comparison := line.read(roots)).field]
        self.joiner.setVisible(len(self.rows) > 1)
        self._written = join_conditions(comparisons, self.joiner.chosen)
        self.editor.take_built(self._written)

    def add(self) -> None:
        self._append().field.setFocus()
        self.joiner.setVisible(len(self.rows) > 1)

    def remove(self, line: _Row) -> None:
        self.editor.context.editing_finished()
        self._drop(line)
        if not self.rows:
            self._append()
        self.write()

    def _append(self) -> _Row:
        line = _Row(self)
        self.rows.append(line)
        self._list.addWidget(line)
        lock(line, self.editor.context.read_only)
        line.show()
        order_tabs(self.editor)
        return line

    def _drop(self, line: _Row) -> None:
        self.rows.remove(line)
        line.hide()
        line.deleteLater()


class ConditionEditor(SourceEditor):
    builder: ConditionBuilder | None = None

    def __init__(self, owner: Owner, key: Key, slot: Slot) -> None:
        super().__init__(owner, key, slot)
        self.toggle = self.accessory = link_button("list-filter", "Builder", self._toggle_builder)
        self.toggle.setCheckable(True)
        self.toggle.setProperty("edits", False)
        self.toggle.setAccessibleName(f"Build {slot.title} from field, operator and value")
        self.toggle.setParent(self)
        if slot.kind is Kind.CONDITION and not slot.placeholder:
            self.box.setPlaceholderText("e.g. vars.count < 10")

    def take_name(self) -> None:
        super().take_name()
        self.toggle.setObjectName(f"{self.box.objectName()}#builder")

    def display(self, value: Any) -> None:
        super().display(value)
        self._show_in_builder()

    def commit(self) -> None:
        super().commit()
        self._show_in_builder()

    def take_built(self, source: str) -> None:
        self.box.set_text(source)
        super().commit()

    def _show_in_builder(self) -> None:
        if self.builder and self.toggle.isChecked():
            self.builder.display(self.box.text())

    def _toggle_builder(self) -> None:
        if self.builder is None:
            self.builder = ConditionBuilder(self)
            self.body.insertWidget(0, self.builder)
            lock(self.builder, self.context.read_only)
        self.builder.setVisible(self.toggle.isChecked())
        self._show_in_builder()
        if self.toggle.isChecked() and self.builder.rows:
            self.builder.rows[0].field.setFocus()
