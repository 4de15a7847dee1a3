import pytest

from flowstudio.service import notifications
from flowstudio.ui.runs import desktop


@pytest.fixture(autouse=True)
def no_real_desktop(monkeypatch):
    monkeypatch.setenv("FLOWSTUDIO_WEBHOOK_PORT", "0")
    monkeypatch.setattr(desktop, "has_tray", lambda: False)
    monkeypatch.setattr(notifications.shutil, "which", lambda name: None)


@pytest.fixture
def window(bare_window):
    return bare_window
