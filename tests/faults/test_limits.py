import json
import subprocess
import sys
from pathlib import Path

CPU_SECONDS = 15  # Counting a gibibyte of gzip takes about a third of that.


def test_input_past_a_limit_is_refused_soon_and_in_little_memory(tmp_path, tell):
    argv = [sys.executable, "-m", "faults.limits", tmp_path]
    done = subprocess.run(argv, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    rows = [json.loads(line) for line in done.stdout.splitlines()]

    assert done.returncode == 0, done.stderr
    assert [(name, outcome) for name, promised, outcome, _ in rows if promised not in outcome] == []
    assert [(name, seconds) for name, _, _, seconds in rows if seconds > CPU_SECONDS] == []
    assert rows[-1][0] == "the cap itself"
    tell(f"{len(rows) - 1} inputs; the slowest took {max(row[3] for row in rows):.2f} s of CPU")
