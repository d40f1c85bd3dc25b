"""Write docs/reference and tests/surface. With --check, only say what is out of date.

A line that a snapshot has and the code has lost is a broken promise, and stays an error unless --allow-break is given.
"""

import argparse
import sys

from . import pages, snapshots
from .product import ROOT, loaded


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m scripts.surface", description=__doc__)
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--allow-break", action="store_true")
    options = parser.parse_args()
    with loaded() as product:
        files = {f"docs/reference/{name}.md": text for name, text in pages.render(product).items()}
        facts = snapshots.collect(product)
    faults = []
    for name, lines in facts.items():
        file = ROOT / f"tests/surface/{name}.txt"
        lost = sorted(set(file.read_text("utf-8").splitlines()) - set(lines)) if file.exists() else []
        if lost and not options.allow_break:
            faults += [f"This breaks {name}: {line}" for line in lost]
        else:
            files[str(file.relative_to(ROOT))] = "".join(f"{line}\n" for line in sorted(set(lines)))
    for name, text in files.items():
        if (file := ROOT / name).exists() and file.read_text("utf-8") == text:
            continue
        if options.check:
            faults.append(f"{name} is out of date: run `.venv/bin/python -m scripts.surface`.")
        else:
            file.parent.mkdir(exist_ok=True)
            file.write_text(text, "utf-8")
    sys.stderr.writelines(f"{fault}\n" for fault in faults)
    return int(bool(faults))


sys.exit(main())
