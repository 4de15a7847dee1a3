"""Editors of expressions, templates and paths."""

import re
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QFileDialog

from flowstudio.engine.escapes import UnsafeText, escaping
from flowstudio.expressions import ExpressionError, check_expression, check_template, references, values_seen
from flowstudio.expressions.preview import preview
from flowstudio.graph.fields import TEMPLATE_KINDS, Kind, Mark
from flowstudio.graph.node_checks import predicate_in
from flowstudio.graph.slips import slip_in_expression, slip_of_root
from flowstudio.ui.code_editor import TextArea
from flowstudio.ui.data.values import brief
from flowstudio.ui.inspector.completion import Completion, completions
from flowstudio.ui.inspector.editor import Editor, Owner
from flowstudio.ui.inspector.expression_box import ExpressionBox
from flowstudio.ui.inspector.scalars import Key, TextEditor
from flowstudio.ui.inspector.slots import Slot
from flowstudio.ui.widgets import file_dialog

# Whoever tests a value, or gives it a fallback, expects that it may be missing.
_MINDS_MISSING = re.compile(r"[?!]|\|\||&&|==")

_TEXT = re.compile(r"(?:^|\}\}).*?(?:\{\{|\Z)", re.DOTALL)  # of a template, all but its expressions


class SourceEditor(TextEditor):
    """Text with a fault is still applied, since a half-typed expression is part of the draft."""

    error: ExpressionError | None = None
    preview = ("", "")

    def make_box(self) -> TextArea:
        self.template = self.slot.kind in TEMPLATE_KINDS
        self.source = ExpressionBox(self, self.lines, self.template)
        self.source.complete = self._complete
        return self.source

    def display(self, value: Any) -> None:
        super().display(value)
        self.source.close_completions()
        self.preview = ("", "")
        self._check()

    def commit(self) -> None:
        self._check()
        super().commit()

    def refresh_data(self) -> None:
        if self._find_error() is not self.error:
            self._check()
        self.preview = self._evaluate()
        self.show_note()

    def current_note(self) -> tuple[str, str]:
        if self.error and not self.problem:
            text, roots, known = self.box.text(), self.context.roots(self), self.context.known_names()
            homes = {name: root for root in ("steps", "vars") for name in known.get(root, ())}
            if slip := slip_of_root(text, self.template, roots, homes):
                return slip.advice, "error"
            yes_or_no = Mark.YES_OR_NO in self.slot.spec.marks
            slip = None if self.template else slip_in_expression(text, roots, yes_or_no=yes_or_no)
            return f"{self.error.message}. {slip.advice}" if slip else self.error.message, "error"
        note = super().current_note()
        return note if note[0] else self.preview

    def _code(self) -> str:
        """The text, if there is anything in it to evaluate."""
        text = self.box.text()
        if self.template:
            return text if "{{" in text else ""
        registered = self.slot.kind is Kind.CONDITION and predicate_in(text) is not None
        return "" if registered or not text.strip() else text

    def _find_error(self) -> ExpressionError | None:
        check = check_template if self.template else check_expression
        return check(code, self.context.roots(self)) if (code := self._code()) else None

    def _check(self) -> None:
        self.error = self._find_error()
        self.source.decorate(self.error)

    def _evaluate(self) -> tuple[str, str]:
        code, text = self._code(), self.box.text().strip()
        if self.slot.kind is Kind.PATH and text and not code and not (text[0] == "~" or Path(text).anchor):
            return "In the flow's folder. See the File menu.", "hint"
        if self.error or not code or (scope := self.context.scope(self)) is None:
            return "", ""
        known = self.context.known_names()
        for root, *keys in (found.path for found in references(code, self.template)):
            if root not in scope:
                return "", ""
            if (
                root in ("steps", "vars")
                and keys
                and keys[0] in known.get(root, ())
                and keys[0] not in scope[root]
            ):
                return f"The last run had no {root}.{keys[0]} here, so there is no preview.", "hint"
        try:
            code, escape = escaping(code, self.slot.kind)
            value = preview(code, scope, template=self.template, escape=escape)
            seen = (
                {}
                if _MINDS_MISSING.search(_TEXT.sub("", code) if self.template else code)
                else values_seen(code, scope, self.template)
            )
            if empty := next((path for path, each in seen.items() if each is None), None):
                return f"= {brief(value, 140)}\n{empty} has no value in the data below.", "warning"
            return "= " + brief(value, 140), "preview"
        except TimeoutError:
            return "Too much work for a preview. A run will work it out.", "hint"
        except (ExpressionError, UnsafeText) as error:
            return f"With the last run's data: {error.args[0]}", "warning"

    def _complete(self, before: str) -> list[Completion]:
        context = self.context
        scope = context.scope(self) or {}
        return completions(before, self.template, context.roots(self), scope, context.known_names())


def add_browsing(editor: TextEditor) -> Editor:
    """A button that fills the editor from a file dialog, relative to the flow's folder where it can be."""
    marks = editor.slot.spec.marks

    def base() -> Path | None:
        return editor.context.sources.folder() if editor.context.sources.folder else None

    def chosen(name: str) -> None:
        path, folder = Path(name), base()
        text = path.relative_to(folder).as_posix() if folder and path.is_relative_to(folder) else str(path)
        editor.enter(text.replace("{{", "{{ '{{' }}") if editor.slot.kind is Kind.PATH else text)

    def browse() -> None:
        dialog = file_dialog(editor, editor.slot.title, str(base() or Path.home()))
        if Mark.FOLDER in marks:
            dialog.setFileMode(QFileDialog.FileMode.Directory)
        elif Mark.NEW_FILE in marks:
            dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
            dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
        else:
            dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        dialog.fileSelected.connect(chosen)
        dialog.open()

    editor.add_button("folder-open", f"Browse for {editor.slot.title.lower()}", browse)
    return editor


def path_editor(owner: Owner, key: Key, slot: Slot) -> Editor:
    return add_browsing((SourceEditor if slot.kind is Kind.PATH else TextEditor)(owner, key, slot))
