"""Whatever a parser is given, it answers or refuses, and soon."""

import contextlib
import random
import signal
import traceback

import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from covledger.api import CovledgerError
from covledger_evidence_api import EvidenceError

from .bench import Bench
from .mutating import mutate
from .parsers import FORMATS, TARGETS, Target
from .scale import FULL, SEED, unhurried

TRIES, CPU_SECONDS = 2000 if FULL else 16, 5
NOT_A_REFUSAL = ("internal", "parser-failed", "storage-failed")


class Stalled(BaseException):
    pass


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    made = Bench(tmp_path_factory.mktemp("fuzz"))
    with contextlib.closing(made.host):
        yield made


def outcome(target, bench, data, seconds=CPU_SECONDS):
    """`read`, `refused`, or what went wrong and where. Time is this process's CPU time, which load does not skew."""

    def stall(*_):
        raise Stalled

    before = signal.signal(signal.SIGPROF, stall)
    try:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            target.read(bench, data)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    except (Exception, Stalled) as error:
        if isinstance(error, CovledgerError | EvidenceError) and error.code not in NOT_A_REFUSAL:
            return "refused"
        cause = error.__cause__ or error.__context__ or error
        frames = traceback.extract_tb(cause.__traceback__)
        place = next((frame for frame in reversed(frames) if "covledger" in frame.filename), frames[-1])
        return f"{type(cause).__name__} at {place.filename}:{place.lineno}"
    finally:
        signal.signal(signal.SIGPROF, before)
    return "read"


@unhurried
@pytest.mark.parametrize("name", TARGETS)
def test_any_input_is_read_or_refused(bench, name, tmp_path, tell):
    if name in FORMATS and name not in bench.formats:
        pytest.skip(f"the plugin {name} is not installed")
    target, rng, found = TARGETS[name], random.Random(f"{SEED} {name}"), {}
    samples, tries = target.samples(bench), max(int(TRIES * target.weight), 2)

    def attempt(data):
        found.setdefault(outcome(target, bench, data), []).append(data)

    # Mutating what is refused as it stands would test nothing. This also loads what the parser imports.
    target.read(bench, samples[0])
    for data in (*target.hard, *(mutate(rng, rng.choice(samples)) for _ in range(tries))):
        attempt(data)

    @seed(SEED)
    @settings(
        max_examples=tries // 5 + 1,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.sampled_from(samples), st.integers(0, 2000), st.binary() | st.text().map(str.encode), st.booleans())
    def spliced(sample, at, middle, whole):
        attempt(sample[:at] + middle + sample[at:] * whole)

    spliced()
    read, refused = len(found.pop("read", ())), len(found.pop("refused", ()))
    tell(f"{read} read, {refused} refused")
    for number, inputs in enumerate(found.values()):
        (tmp_path / str(number)).write_bytes(min(inputs, key=len))
    if found:
        pytest.fail("\n".join(f"{fault}, on {tmp_path / str(n)}" for n, fault in enumerate(found)), pytrace=False)


def test_every_format_is_fuzzed(bench):
    assert bench.formats.keys() <= FORMATS.keys()


def test_a_crash_a_bug_and_a_stall_are_all_noticed():
    def wrapped(*_):
        raise CovledgerError("internal", "", "")

    def endless(*_):
        while True:
            pass

    seen = [outcome(Target(read, None), None, b"", 0.05) for read in (lambda *_: 1 / 0, wrapped, endless)]

    assert [each.split()[0] for each in seen] == ["ZeroDivisionError", "CovledgerError", "Stalled"]
