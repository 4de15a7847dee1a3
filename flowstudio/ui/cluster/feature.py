"""Plugs Deploy and the Cluster page into the window."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow


def install(window: "MainWindow") -> None:
    def page() -> QWidget:
        from flowstudio.ui.cluster.page import ClusterPage

        return ClusterPage(window)

    def deploy() -> None:
        from flowstudio.ui.cluster.deploying import ask_to_deploy

        ask_to_deploy(window)

    def enable() -> None:
        action.setEnabled(window.current is not None and not window.current.read_only)

    window.add_sidebar_page("cluster", "Cluster", "server", page, "Ctrl+7")
    action = window.menus.add("Publish", "deploy", "Deploy to a cluster…", deploy, icon="cloud-upload")
    window.state_changed.connect(enable)
    enable()
