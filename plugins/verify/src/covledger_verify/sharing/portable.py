"""A ledger for another machine: with no path of this one, nothing uncommitted, and no value that may be secret."""

import contextlib
import hashlib
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TypeVar

import msgspec
import zstandard
from attrs import evolve

from covledger.api import is_key
from covledger_runs_api import Variables
from covledger_testrun_api import Suite
from covledger_testrun_api.suites import SECRET
from covledger_verify_api import Conditions, Failure, Ledger

from ..bench import Bench
from ..ledger.conditions import find_programs, stamp_file
from ..ledger.standing import without_addresses
from ..selection.certainty import error_name

T = TypeVar("T")
_ROOT, _OTHER = "<the checkout>", "another"
_ASSIGNMENT = re.compile(r"""(?m)^[ \t"']*(?:export )?(\w{1,100})["']? *[=:] *["']?([^\s"',]{8,})""")
_MOST_SEARCHED = 1 << 16
_ROUNDS, _DIGEST_BYTES = 2000, 4


def _veil(salt: str, value: str) -> str:
    """Slow and short, so that it tells two values apart and gives neither away."""
    return hashlib.pbkdf2_hmac("sha256", ascii(value).encode(), salt.encode(), _ROUNDS, _DIGEST_BYTES).hex()


def _root_pattern(root: Path) -> str:
    """A short one, such as /app, may as well be a route in a test's name."""
    return rf"(?<![\w./-]){re.escape(str(root))}(?![\w.-])" if len(root.parts) > 2 else "(?!)"


def veiled_message(failure: Failure, root: Path) -> str:
    """Its kind of error, and a digest of the rest."""
    kind = re.match(r"[\w.]{,60}", error_name(failure))
    said = re.sub(_root_pattern(root), _ROOT, without_addresses(failure.message))
    return f"{kind and kind[0]}: {_veil(failure.id, said)}"


def _variables(bench: Bench, salt: str, names: Collection[str]) -> dict[str, str]:
    values, pattern = bench.service.values(bench.context, bench.turn), _root_pattern(bench.context.checkout.root)
    return {name: _veil(salt, re.sub(pattern, _ROOT, values[name])) for name in names if name in values}


def _program(file: str) -> str:
    """By content, and for a script without the line that names its interpreter's path."""
    try:
        content = Path(file).read_bytes()
    except OSError:
        return ""
    return hashlib.sha256(content.partition(b"\n")[2] if content.startswith(b"#!") else content).hexdigest()[:16]


def portable(bench: Bench, suite: Suite, ledger: Ledger) -> Ledger:
    conditions, salt, root = ledger.conditions, ledger.commit or "", bench.context.checkout.root
    assert conditions is not None
    used = bench.service.used(bench.context, suite, conditions.variables, conditions.looked_up)
    read = {path for unit in ledger.units.values() for path in unit.reads}
    untracked = bench.contents.untracked
    return evolve(
        ledger,
        ids={
            path: _OTHER if path in untracked else id
            for path, id in ledger.ids.items()
            if path in read or path not in untracked
        },
        executable=ledger.executable - untracked,
        edits={},
        outside={path: _veil(salt, stamp) for path, stamp in ledger.outside.items()},
        ignored={"a file on the other machine": _OTHER} if ledger.ignored else {},
        failures=tuple(evolve(each, message=veiled_message(each, root)) for each in ledger.failures),
        conditions=evolve(
            conditions,
            variables=_variables(bench, salt, used),
            programs={name: _program(file) for name, file in conditions.programs.items()},
            salt=salt,
        ),
        is_foreign=True,
    )


def localised(bench: Bench, ledger: Ledger, *, has_same_secrets: bool = False) -> Ledger:
    """With this machine's own stamps, wherever it has what the other had. Secrets cannot be compared."""
    if (conditions := ledger.conditions) is None or (salt := conditions.salt) is None:
        return ledger
    outside = {path: stamp_file(bench.context.checkout.root / path) for path in ledger.outside}
    programs, stamps = find_programs(bench.turn, conditions.programs), bench.service.stamps(bench.context, bench.turn)

    def matched(theirs: Mapping[str, str], comparable: Mapping[str, str], own: Mapping[str, str]) -> dict[str, str]:
        return {name: own[name] if comparable.get(name) == value else _OTHER for name, value in theirs.items()}

    values = bench.service.values(bench.context, bench.turn)
    comparable = [name for name in conditions.variables if has_same_secrets or values.get(name) != SECRET]
    variables = matched(conditions.variables, _variables(bench, salt, comparable), stamps)
    if _only_runners_mind_ci(bench, conditions):
        del variables["CI"]
        variables |= {"CI": stamps["CI"]} if "CI" in stamps else {}
    return evolve(
        ledger,
        outside=matched(ledger.outside, {path: _veil(salt, stamp) for path, stamp in outside.items()}, outside),
        conditions=evolve(
            conditions,
            variables=variables,
            programs=matched(conditions.programs, {name: _program(file) for name, file in programs.items()}, programs),
            salt=None,
        ),
    )


def _only_runners_mind_ci(bench: Bench, conditions: Conditions) -> bool:
    """They are only the stricter for it, so what passed with it passes without."""
    if "CI" not in conditions.variables or "CI" in conditions.looked_up:
        return False
    return not bench.context.service(Variables).named(bench.context, ["CI"])


def leak(bench: Bench, ledger: Ledger) -> str | None:
    """An ignored file, such as .env, of which a key is in the id of a test."""
    ids = "\n".join([*ledger.tests, *(id for ids in ledger.deselected.values() for id in ids)])
    for path in filter(bench.ignored.__contains__, ledger.outside):
        with contextlib.suppress(OSError), (bench.context.checkout.root / path).open(errors="replace") as file:
            if any(is_key(*pair) and pair[1] in ids for pair in _ASSIGNMENT.findall(file.read(_MOST_SEARCHED))):
                return path
    return None


def pack(record: object, root: Path) -> bytes:
    text = msgspec.json.encode(record).decode()
    rootless = re.sub(_root_pattern(root), _ROOT, text) if str(root) in text else text
    return zstandard.ZstdCompressor(write_checksum=True).compress(rootless.encode())


def unpack(data: bytes, kind: type[T], root: Path, most_bytes: int) -> T:
    """It raises `ValueError`."""
    try:
        if not 0 <= zstandard.frame_content_size(data) <= most_bytes:
            raise ValueError("it is larger than max_report_bytes")
        text = zstandard.decompress(data)
    except zstandard.ZstdError as error:
        raise ValueError(f"it is damaged ({error})") from None
    try:
        return msgspec.json.decode(text.replace(_ROOT.encode(), msgspec.json.encode(str(root))[1:-1]), type=kind)
    except msgspec.DecodeError as error:
        raise ValueError(f"another version of covledger wrote it ({error})") from None
