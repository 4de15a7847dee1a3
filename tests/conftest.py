import os

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# The suite must never read or write the developer's real keychain.
os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
# Nor may a `serve` that it starts put notifications on the desktop.
os.environ["DBUS_SESSION_BUS_ADDRESS"] = "disabled:"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """An empty data folder for each test, inherited by the processes that it starts."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("FLOWSTUDIO_HOME", str(folder))
    monkeypatch.delenv("FLOWSTUDIO_DATABASE", raising=False)  # it may name the developer's real cluster
    return folder
