"""Compact a long history, and exit 1 if it does not shrink by a quarter or the reported bytes are not the real ones."""

import argparse
import hashlib
import json
import random
import re
import statistics
import sys
import tempfile
from pathlib import Path

from run import Daemon, Workload, timed

COUNT = re.compile(r"(?m)^(DA:\d+,|BRDA:\d+,0,\d,|FNDA:)([1-9]\d*)")


def gentle(rng, section):
    """In a fifth of the files, a fifth of the blocks run a few times more."""
    return scaled(section, lambda hits: hits + rng.randint(1, 3) * (rng.random() < 0.2)) if rng.random() < 0.2 else None


def every_block(rng, section):
    """Every count changes, and lines that ran equally often still do."""
    return scaled(section, lambda hits: hits + rng.randint(1, 9 + hits // 10))


def every_line(rng, section):
    """Every count changes on its own: noise, which no real run has and no compressor can remove."""
    return COUNT.sub(lambda m: f"{m[1]}{int(m[2]) + 1 + int(rng.random() * 9)}", section)


def scaled(section, change):
    new = {hits: change(int(hits)) for hits in dict.fromkeys(hits for _, hits in COUNT.findall(section))}
    return COUNT.sub(lambda m: f"{m[1]}{new[m[2]]}", section)


DRIFTS = {"gentle": gentle, "every-block": every_block, "every-line": every_line}


def on_disk(daemon):
    """With the daemon stopped, so that no write-ahead log flatters the figure."""
    daemon.run("daemon", "stop")
    return sum(file.stat().st_size for file in (daemon.home / "projects").rglob("*") if file.is_file())


def reads(daemon, ids, path):
    """(median seconds for a whole snapshot, for one file, a digest of the answers), in a new daemon."""
    from covledger._daemon.client import Client
    from covledger._plugins.discovery import installed_plugins
    from covledger._settings import load_settings

    daemon.run("snapshots", "list")
    client, answers = Client(str(daemon.workload.path), load_settings(daemon.env), installed_plugins()), []

    def ask(name, key, **given):
        reply = client.call(name, given, own_command=False, progress=lambda _: None)
        answers.append(reply.envelope["data"][key])

    one = [timed(lambda id=id: ask("snapshot_files", "lines", snapshot_id=id, file_path=path)) for id in ids]
    whole = [timed(lambda id=id: ask("snapshot_export", "text", snapshot_id=id)) for id in ids]
    return statistics.median(whole), statistics.median(one), hashlib.sha256(json.dumps(answers).encode()).digest()


def measure(workload, name, count):
    rng, first = random.Random(0), (workload.path / workload.report).read_text()
    sections, ids = first.split("end_of_record\n"), []
    path = re.search("SF:(.*)", sections[len(sections) // 2])[1]
    with Daemon(workload) as daemon:
        with daemon.connect() as call:
            for _ in range(count):
                # Gentle drift accumulates. The others vary around the first report, so counts keep their size.
                drifted = [DRIFTS[name](rng, each) or each for each in sections]
                sections = drifted if name == "gentle" else sections
                (workload.path / "drifted.info").write_text("end_of_record\n".join(drifted))
                ids.append(call("coverage_import", report_path="drifted.info")["id"])
        sample = ids[:: max(count // 6, 1)]
        daemon.run("daemon", "stop")
        loose = reads(daemon, sample, path)
        before, replies = on_disk(daemon), []
        daemon.run("daemon", "start")
        seconds = timed(lambda: replies.append(daemon.run("compact", "--older-than-days=0", "--json")))
        after, said = on_disk(daemon), json.loads(replies[0])["data"]
        packed = reads(daemon, sample, path)
    assert said["compacted_snapshots"] == count
    assert packed[2] == loose[2], "the answers changed"
    met = after <= before * 0.75 and said["saved_bytes"] == before - after
    print(
        f"{'ok' if met else 'MISSED':6}  {name}: {before / 1e6:.2f} MB to {after / 1e6:.2f} MB, "
        f"{1 - after / before:.1%} smaller, in {seconds:.1f} s; {before - after} bytes gone, {said['saved_bytes']} "
        f"reported; a snapshot as LCOV {loose[0] * 1000:.0f} to {packed[0] * 1000:.0f} ms, "
        f"one file {loose[1] * 1000:.0f} to {packed[1] * 1000:.0f} ms",
        flush=True,
    )
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=0.02, help="1 is 5,000 files and about 1M lines")
    parser.add_argument("--snapshots", type=int, default=200)
    parser.add_argument("--only", action="append", choices=DRIFTS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        workload = Workload(Path(scratch), scale=options.scale)
        met = [measure(workload, name, options.snapshots) for name in options.only or DRIFTS]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
