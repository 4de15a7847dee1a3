from PySide6.QtWidgets import QWidget

from tests.ui.driving import question


def open_flow(window, graph, name="Orders", **more):
    return window.open_flow(window.service.flows.create(name, graph, **more))


def shown(qtbot, parent, name):
    """The widget of that name or class, once it is on the screen."""

    def find():
        found = parent.findChildren(QWidget, name) if isinstance(name, str) else parent.findChildren(name)
        return next((each for each in found if each.isVisible()), None)

    qtbot.waitUntil(lambda: find() is not None)
    return find()


def asked(qtbot, window):
    qtbot.waitUntil(lambda: question(window) is not None)
    return question(window)


def mark_on(window, page):
    """The count on a sidebar page's button."""
    button = next(each for each in window.sidebar.rail.findChildren(QWidget) if each.accessibleName() == page)
    mark = button.findChild(QWidget, "count")
    return mark.text() if mark else ""
