"""The panel that edits the selected node."""

from collections.abc import Sequence

from PySide6.QtCore import QMimeData, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QFont, QKeyEvent, QTextCursor
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QFrame,
    QScrollArea,
    QSplitter,
    QStackedLayout,
    QWidget,
)

from flowstudio.graph.catalog import CATALOG
from flowstudio.graph.models import FlowNode, PlaceholderNode, SubflowNode, nodes_by_id
from flowstudio.graph.nesting import inner_graph
from flowstudio.graph.node_checks import NOT_CONFIGURED, UNFINISHED, facts_of
from flowstudio.graph.outlets import title_of
from flowstudio.ui.code_editor import CodeEditor, TextArea
from flowstudio.ui.document import Document
from flowstudio.ui.inspector.controls import TextBox
from flowstudio.ui.inspector.editor import note_label, set_note
from flowstudio.ui.inspector.form import ModelForm
from flowstudio.ui.inspector.incoming import IncomingData
from flowstudio.ui.inspector.no_node import NoNode
from flowstudio.ui.inspector.node_context import NodeContext
from flowstudio.ui.inspector.placeholder import PlaceholderPage
from flowstudio.ui.inspector.sources import InspectorSources
from flowstudio.ui.inspector.style import form_sheet
from flowstudio.ui.theme import theme, theme_signals, ui_font
from flowstudio.ui.widgets import IconLabel, column, row, text_button
from flowstudio.ui.wording import unmarked

__all__ = ["Inspector", "InspectorSources"]

# Issues and previews wait for a pause in the typing, so that a keystroke pays for neither.
PAUSE_MS = 120


class Inspector(QWidget):
    escaped = Signal()  # Escape was pressed, and no field had a use for it

    def __init__(
        self, document: Document, parent: QWidget | None = None, sources: InspectorSources | None = None
    ) -> None:
        super().__init__(parent)
        self.setObjectName("inspector")
        self.setAccessibleName("Inspector")
        self.setMinimumWidth(280)
        self.document = document
        self.context = NodeContext(document, sources or InspectorSources())
        self.form: ModelForm | None = None
        self._node: FlowNode | None = None
        self._spare: dict[type, ModelForm] = {}  # building a form costs far more than filling one
        self._parked: dict[str, ModelForm] = {}  # by full id: forms that hold text not yet applied
        self._placeholder: PlaceholderPage | None = None
        self._pause = QTimer(self, singleShot=True)
        self._pause.timeout.connect(self._catch_up)

        self.empty = NoNode(document, self)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self.empty)
        self._pages.addWidget(self._build_page())
        self._restyle()
        theme_signals().changed.connect(self._restyle)
        document.changed.connect(self._sync)
        document.selection_changed.connect(self._sync)
        self._sync()

    def sizeHint(self) -> QSize:
        return QSize(340, 600)

    def refresh_data(self) -> None:
        """Call when a run has ended, or connections, flows or `document.read_only` have changed."""
        self._sync()
        self._catch_up()

    def refresh_soon(self) -> None:
        """As `refresh_data`, for a change that comes key by key."""
        self._wait_for_pause()

    def focus_field(self, config_path: Sequence[str | int], line: int | None = None) -> None:
        """Puts the cursor in the selected node's field, unfolding and scrolling as needed."""
        if self._node is None:
            return
        if tuple(config_path) == ("label",):
            self.title.setFocus()
            self.title.selectAll()
        elif self.form is not None:
            editor = self.form.editor_at(tuple(config_path), unfold=True)
            editor.focus()
            if isinstance(box := editor.input, CodeEditor) and line and line <= box.blockCount():
                box.setTextCursor(QTextCursor(box.document().findBlockByNumber(line - 1)))
            QTimer.singleShot(0, self, self._scroll_to_focus)
        elif self._placeholder is not None:
            self._placeholder.editor.setFocus()

    def focus_first_field(self) -> None:
        """The first that has to be filled in, or else the first of all."""
        problems = facts_of(self._node).problems if self._node and self.form else []
        self.focus_field(
            next((each.field for each in problems if each.code in (NOT_CONFIGURED, UNFINISHED)), ())
        )
        focused = QApplication.focusWidget()
        if focused is None or not self.isAncestorOf(focused):
            self.focus_field(("label",))
        elif isinstance(focused, TextBox):
            focused.moveCursor(QTextCursor.MoveOperation.End)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.escaped.emit()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and isinstance(
            button := self.focusWidget(), QAbstractButton
        ):
            button.click()
        else:
            super().keyPressEvent(event)

    def _build_page(self) -> QWidget:
        self._icon = IconLabel("box", size=18)
        self.title = TextBox(self)
        self.title.setObjectName("label")
        self.title.setAccessibleName("Title")
        self.title.setProperty("heading", True)
        self.title.setFont(ui_font(15, QFont.Weight.DemiBold))
        self.title.use_history(self.document.undo, self.document.redo)
        self.title.textChanged.connect(self._on_title)
        self.title.left.connect(self.context.editing_finished)
        self._about = note_label()
        self.issues = note_label()
        self.issues.setObjectName("nodeIssues")
        self.issues.setProperty("callout", True)
        self._open = text_button("Open", self._open_group)
        self._open.setObjectName("openGroup")
        heading = row(self._icon, self.title, gap=1)
        self._body = column(column(heading, self._about, gap=1), self.issues, self._open, None, gap=3)
        self._body.setContentsMargins(16, 12, 16, 16)
        content = QWidget()
        content.setLayout(self._body)
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setFrameShape(QFrame.Shape.NoFrame)
        self._scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._scroll.setWidget(content)
        self.incoming = IncomingData(self)
        self.incoming.view.tree.picked.connect(self._insert_field)
        self._split = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=1)
        self._split.addWidget(self._scroll)
        self._split.addWidget(self.incoming)
        self._split.setSizes([6500, 3500])
        return self._split

    def _sync(self) -> None:
        document = self.document
        if self.form and set(map(document.full_id, document.selection)) != {self.context.full_id}:
            for editor in list(self.form.root.walk()):
                editor.flush()  # while the context is still its node's
        node = (
            nodes_by_id(document.graph).get(min(document.selection)) if len(document.selection) == 1 else None
        )
        full_id = document.full_id(node.id) if node else ""
        shown, self._node = self._node, node
        locking = self.context.read_only != document.read_only
        self.context.read_only = document.read_only
        other = full_id != self.context.full_id or type(node and node.config) is not type(
            shown and shown.config
        )
        focused = QApplication.focusWidget()
        focus_name = None
        if other:
            if focused is not None and self._scroll.isAncestorOf(focused):
                # Undo may move to another node, and Qt would hand the keys to whichever field came next.
                focus_name = focused.objectName()
                self.setFocus()
            self._put_form_away()
            self.context.bind(full_id)
        if node is None:
            self._show_empty()
        elif other or locking or node is not shown:
            self._show_node(node, other)
        if focus_name and node and (field := self.findChild(QWidget, focus_name)) and field.isVisible():
            field.setFocus()
        if other:
            self._catch_up()
        elif focused is not None and self.isAncestorOf(focused):
            self._wait_for_pause()
        else:  # at once, or the fields would shift under a pointer that is on its way to one
            self._pause.start(0)

    def _show_empty(self) -> None:
        self.empty.refresh()
        self._pages.setCurrentIndex(0)

    def _show_node(self, node: FlowNode, other: bool) -> None:
        if other:
            self._show_heading(node)
            self.issues.hide()
            self._scroll.verticalScrollBar().setValue(0)
        self.title.set_text(node.config.label)
        self.title.setReadOnly(self.document.read_only)
        self._open.setVisible(inner_graph(node) is not None or isinstance(node, SubflowNode))
        self._open.setEnabled(inner_graph(node) is not None or bool(self._called_flow()))
        if isinstance(node, PlaceholderNode):
            if self._placeholder is None:
                self._placeholder = PlaceholderPage(self.document, self)
            self._mount(self._placeholder)
            self._placeholder.show_node(node, self.context.full_id)
        elif self.form is not None:
            self.form.set_value(node.config)
        else:
            model = type(node.config)
            parked = self._parked.pop(self.context.full_id, None)
            if parked is not None and parked.model is not model:
                parked.deleteLater()
                parked = None
            self.form = parked or self._spare.pop(model, None) or self._new_form(model)
            self.form.set_value(node.config, fresh=parked is None)
            self._mount(self.form)
        self._pages.setCurrentIndex(1)

    def _show_heading(self, node: FlowNode) -> None:
        block = CATALOG.get(node.type)
        self._icon.set_icon(
            block.icon if block else "box", theme().family_color(block.family) if block else None
        )
        self.title.setPlaceholderText(block.title if block else node.type or "Unknown node")
        set_note(self._about, unmarked(block.description) if block else "", "hint")
        self._about.setVisible(block is not None)

    def _new_form(self, model: type) -> ModelForm:
        form = ModelForm(model, self._scroll.widget(), self.context, skip=["label"])
        form.edited.connect(self._wait_for_pause)
        return form

    def _mount(self, page: QWidget) -> None:
        if self._body.indexOf(page) < 0:
            self._body.insertWidget(self._body.count() - 1, page)
            page.show()

    def _put_form_away(self) -> None:
        form, self.form = self.form, None
        for page in (form, self._placeholder):
            if page is not None:
                self._body.removeWidget(page)
                page.hide()
        if form is not None:
            form.drop_names()
            if form.has_drafts:
                self._parked[self.context.full_id] = form
                if self.context.node is not None:
                    name = title_of(self.context.node)
                    self.document.refused.emit(
                        f"Some text in “{name}” is not applied. It waits in its field."
                    )
            elif self._spare.setdefault(form.model, form) is not form:
                form.deleteLater()
        # Later, since this may be in the midst of the document telling of a change.
        QTimer.singleShot(0, self, self._finish_other_node)

    def _finish_other_node(self) -> None:
        if self.context.edited_id != self.context.full_id:
            self.context.editing_finished()

    def _wait_for_pause(self) -> None:
        self._pause.start(PAUSE_MS)

    def _catch_up(self) -> None:
        self._pause.stop()
        if self._node is None:
            return
        self.context.forget_facts()
        self.incoming.setVisible(self.form is not None and self._node.type != "note")
        self.incoming.show_scope(self.context.incoming())
        if self.form is None:
            return
        self.form.refresh_data()
        own = [issue for issue in self.document.issues if issue.node_id == self.context.full_id]
        left = self.form.show_issues((issue.config_field, issue.message, issue.level) for issue in own)
        level = "error" if any(level == "error" for *_, level in left) else "warning"
        set_note(self.issues, "\n".join(message for _, message, _ in left), level)
        self.issues.setVisible(bool(left))

    def _insert_field(self, field: QMimeData) -> None:
        """Into the field that the cursor was in last."""
        box = self.form.focusWidget() if self.form else None
        if isinstance(box, TextArea) and box.isVisible() and not box.isReadOnly():
            box.setFocus()
            box.insertFromMimeData(field)

    def _on_title(self) -> None:
        try:
            self.context.apply({"label": self.title.text()}, self.title)
        except ValueError as error:
            self.document.refused.emit(str(error))

    def _open_group(self) -> None:
        if (name := self._called_flow()) and self.context.sources.open_flow:
            self.context.sources.open_flow(name)
        elif self._node is not None:
            self.document.show_level((*self.document.path, self._node.id))

    def _called_flow(self) -> str:
        node = self._node
        return node.config.flow.strip() if isinstance(node, SubflowNode) and node.config.graph is None else ""

    def _scroll_to_focus(self) -> None:
        if focused := self.focusWidget():
            self._scroll.ensureWidgetVisible(focused)

    def _restyle(self) -> None:
        self.setStyleSheet(form_sheet())
        if self._node is not None:
            self._show_heading(self._node)
