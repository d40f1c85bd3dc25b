import shutil
from pathlib import Path

import pytest

from covledger.testing import need

# Kept between tests, since Go would otherwise compile its library for each.
CACHE = Path(__file__).parents[3] / ".venv" / "tools" / "go-cache"


@pytest.fixture(autouse=True)
def _go(monkeypatch, tmp_path):
    """Offline, and outside the home folder. Go's own file holds the settings, since tests get only a short list."""
    need(shutil.which("go"), "go")
    (settings := tmp_path / "settings" / "go").mkdir(parents=True)
    (settings / "env").write_text("GOPROXY=off\nGOTOOLCHAIN=local\nCC=gcc\nCGO_ENABLED=1\n")
    (settings / "telemetry").mkdir()
    (settings / "telemetry" / "mode").write_text("off")
    for name in ("GOFLAGS", "GOPROXY", "GOROOT", "GOWORK"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(settings.parent))
    monkeypatch.setenv("GOPATH", str(tmp_path / "gopath"))
    monkeypatch.setenv("GOCACHE", str(CACHE))
