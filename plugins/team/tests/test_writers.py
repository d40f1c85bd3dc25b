"""Many writers at once, some of which are killed."""

import hashlib
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

# A real run's parcel is written too quickly to be hit.
WRITER = """
import os, types
from covledger_team.store import Store
environment = types.SimpleNamespace(
    setting=lambda _: os.environ["COVLEDGER_SHARED_STORE"], variables=os.environ, secrets=()
)
store = Store(types.SimpleNamespace(environment=environment, settings=types.SimpleNamespace(max_report_bytes=0)), 60)
store.entries(["0" * 40])
data = os.urandom(2 << 20)
print(flush=True)
for number in range(3):
    store.write("0" * 40, "0" * 12, data + bytes([number]), 60)
input()
"""


@pytest.mark.second_tier
def test_eight_writers_at_once_and_fifty_kills_leave_the_store_whole(machine, s3):
    variables, bucket = s3
    pushers, seeded = [machine(f"ci{number}", **variables) for number in range(8)], random.Random(1)

    def killed(seconds):
        argv, pipe = [sys.executable, "-c", WRITER], subprocess.PIPE
        with subprocess.Popen(argv, env=pushers[0].cli.env, stdin=pipe, stdout=pipe) as writer:
            assert writer.stdout.readline()
            time.sleep(seconds)
            writer.kill()

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda each: each.verify("--full", CI="true"), pushers))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(killed, [seeded.uniform(0, 0.04) for _ in range(50)]))

    assert all("is in the shared store" in each["notes"][0] for each in answers)
    assert machine("laptop", **variables).call("team", "pull") == {"new_runs": 8, "unusable": []}
    objects = [each for each in bucket.rglob("*-*") if each.is_file()]
    assert 8 < len(objects) < 8 + 150
    assert [each for each in objects if hashlib.sha256(each.read_bytes()).hexdigest() != each.name[13:]] == []
