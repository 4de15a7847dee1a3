import pytest

from tests.service.conftest import effects  # noqa: F401
from tests.ui.debug.author import Author


@pytest.fixture
def author(qtbot, window, effects):  # noqa: F811
    return Author(qtbot, window)


@pytest.fixture
def window(bare_window):
    return bare_window
