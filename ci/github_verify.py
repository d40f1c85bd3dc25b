"""The step of action.yml that runs `covledger verify`, and exits as it does."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path


def main() -> int:
    env, temp = dict(os.environ), Path(os.environ["RUNNER_TEMP"])
    given = {name: env.pop(f"COVLEDGER_ACTION_{name}", "") for name in ("ARGS", "SHARD", "MERGE", "STORE")}
    if given["STORE"]:
        env["COVLEDGER_SHARED_STORE"] = given["STORE"]
    folder, flags = Path(tempfile.mkdtemp(dir=temp)), shlex.split(given["ARGS"])
    files = {"markdown": folder / "answer.md", "sarif": folder / "answer.sarif", "junit": folder / "junit.xml"}
    if given["SHARD"] or given["MERGE"] == "true":
        flags += [f"--shard={given['SHARD']}" if given["SHARD"] else "--merge", f"--shard-dir={temp}/covledger-shards"]
    elif not env.get("GITHUB_BASE_REF") and "--quick" not in flags:
        # A branch's own run is the base of others, so it does not end at the first gap.
        flags.append("--full")
    flags += [f"--{name}-out={file}" for name, file in files.items()]
    status = subprocess.call([sys.executable, "-P", "-m", "covledger", "verify", "--github", *flags], env=env)
    if not files["sarif"].exists():
        # An earlier comment must not go on saying that the change is tested.
        files["markdown"].write_text(
            "## covledger\n\n**Unknown: the verification could not run.** See the job's log.\n"
        )
    outputs = {name: str(file) for name, file in files.items() if file.exists()} | {"verdict": "unknown"}
    if "sarif" in outputs:
        outputs["verdict"] = json.loads(files["sarif"].read_bytes())["runs"][0]["properties"]["verdict"]
        outputs["shard"] = given["SHARD"].replace("/", "-of-")
    with Path(env["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as stream:
        stream.writelines(f"{name}={value}\n" for name, value in outputs.items())
    with Path(env["GITHUB_STEP_SUMMARY"]).open("ab") as stream:
        stream.write(files["markdown"].read_bytes())
    return status


if __name__ == "__main__":
    sys.exit(main())
