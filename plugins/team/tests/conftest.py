import json
import socket
import subprocess
from pathlib import Path

import pytest

from covledger.testing import Cli, Repo, need, wait_until

SHOP = {
    "pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload -p no:cacheprovider\n",
    ".gitignore": ".env\n",
    "cart.py": "import os\ndef total(a):\n    return a + 1\ndef rate():\n    return os.environ.get('SHOP_RATE', '7')\n",
    "tax.py": "def tax(a):\n    if a > 9:\n        return 2\n    return 1\n",
    "test_cart.py": "import cart\ndef test_total():\n    assert cart.total(1) == 2\n"
    "def test_rate():\n    assert cart.rate()\n",
    "test_tax.py": "import tax\ndef test_low():\n    assert tax.tax(1) == 1\n"
    "def test_high():\n    assert tax.tax(10) == 2\n",
}


class Machine:
    """A clone with a home of its own."""

    def __init__(self, origin, folder, env):
        origin.git("clone", "--quiet", ".", str(folder / "clone"))
        self.repo, self.cli = Repo(folder / "clone", init=False), Cli(folder / "home", folder / "clone", {})
        self.cli.env = env | {"COVLEDGER_HOME": str(folder / "home"), "COVLEDGER_DAEMON": "false"}

    def call(self, *arguments, **env):
        done = self.cli.run(*arguments, "--json", **env)
        assert "data" in done.stdout, done.stdout + done.stderr
        return json.loads(done.stdout)["data"]

    def verify(self, *arguments, **env):
        return self.call("verify", "--no-mutants", *arguments, **env)

    def edit(self, path, old, new):
        self.repo.write(path, (self.repo.path / path).read_text().replace(old, new))


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def machine(repo, cli, tmp_path, store):
    repo.commit({"README.md": "A shop"})
    repo.commit(SHOP)
    env = {name: value for name, value in cli.env.items() if not name.startswith("AWS_")}
    return lambda name, **more: Machine(repo, tmp_path / name, env | {"COVLEDGER_SHARED_STORE": str(store), **more})


@pytest.fixture
def s3(tmp_path):
    """The variables that lead to a real server on loopback, and the folder in which it keeps the bucket."""
    rclone = Path(__file__).parents[3] / ".venv/tools/team/bin/rclone"
    need(rclone.exists(), "rclone, which plugins/team/tests/prepare.sh installs")
    (bucket := tmp_path / "s3" / "bucket").mkdir(parents=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    argv = [rclone, "serve", "s3", bucket.parent, f"--addr=127.0.0.1:{port}", "--auth-key=shop,shop-Secret-0123456789"]
    with subprocess.Popen([*argv, "--quiet"], env={"HOME": str(tmp_path)}, stderr=subprocess.DEVNULL) as server:

        def answers():
            with socket.socket() as client:
                return client.connect_ex(("127.0.0.1", port)) == 0

        wait_until(answers)
        yield (
            {
                "COVLEDGER_SHARED_STORE": "s3://bucket/shop",
                "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
                "AWS_ALLOW_HTTP": "true",
                "AWS_ACCESS_KEY_ID": "shop",
                "AWS_SECRET_ACCESS_KEY": "shop-Secret-0123456789",
            },
            bucket,
        )
        server.kill()
