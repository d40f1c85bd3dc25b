import os
import pwd
import shutil
from pathlib import Path

import pytest

from covledger.testing import need

# rustup's proxies look for their toolchains in the account's home folder, which tests are not given.
RUSTUP = os.environ.get("RUSTUP_HOME") or str(Path(pwd.getpwuid(os.getuid()).pw_dir, ".rustup"))


@pytest.fixture(autouse=True)
def _cargo(monkeypatch, tmp_path):
    need(shutil.which("cargo"), "cargo")
    (home := tmp_path / "cargo").mkdir()
    (home / "config.toml").write_text("[net]\noffline = true\n")
    for name in ("RUSTFLAGS", "RUSTC_WRAPPER", "CARGO_TARGET_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CARGO_HOME", str(home))
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP)
