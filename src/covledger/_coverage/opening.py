"""From a report file to a stream of its bytes, and the format that reads them."""

import codecs
import contextlib
import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import zstandard

from .._errors import CovledgerError
from .._plugins.declarations import Lookalike, ReportFormat
from .._text import quote

HEAD_BYTES = 1 << 16
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"


def is_compressed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4).startswith((_GZIP, _ZSTD))


@contextlib.contextmanager
def open_report(path: Path) -> Iterator[tuple[IO[bytes], bool]]:
    """The report's bytes, and whether they were transcoded from UTF-16."""
    with _decompressed(path) as stream:
        start = stream.read(3)
    with _decompressed(path) as stream:
        # Windows PowerShell's `>` writes UTF-16.
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            yield io.BytesIO(stream.read().decode("utf-16", "replace").encode()), True
        else:
            stream.read(3 if start == codecs.BOM_UTF8 else 0)
            yield stream, False


def _decompressed(path: Path) -> IO[bytes]:
    file = path.open("rb")
    magic = file.peek(4)
    if magic.startswith(_GZIP):
        file.close()
        return io.BufferedReader(gzip.GzipFile(path))
    if magic.startswith(_ZSTD):
        reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
        return io.BufferedReader(reader)
    return file


def checked_size(path: Path, name: str, max_bytes: int) -> int:
    """Count before parsing, so that a decompression bomb or a cut-off archive costs no memory."""
    size = 0
    try:
        for chunk in _chunk_sizes(path):
            if (size := size + chunk) > max_bytes:
                raise CovledgerError(
                    "report-too-large",
                    f"{name} holds more than the limit of {max_bytes} bytes.",
                    "Split it into shards, or run `covledger daemon stop` and raise COVLEDGER_MAX_REPORT_BYTES.",
                )
    except (EOFError, zlib.error, gzip.BadGzipFile, zstandard.ZstdError) as error:
        cause = f"{name}, after byte {size} of its content: the compressed data is broken or cut off ({error})."
        raise CovledgerError("report-malformed", cause, "Copy or compress the report again.") from None
    return size


def _chunk_sizes(path: Path) -> Iterator[int]:
    with path.open("rb") as file:
        magic = file.peek(4)
        if magic.startswith(_GZIP):
            with gzip.GzipFile(fileobj=file) as stream:
                yield from map(len, iter(lambda: stream.read(1 << 20), b""))
        elif magic.startswith(_ZSTD):
            # The stream reader takes a cut-off frame for the end of the data. Small inputs bound each output.
            frame = zstandard.ZstdDecompressor().decompressobj()
            while data := file.read(512):
                while data:
                    frame = zstandard.ZstdDecompressor().decompressobj() if frame.eof else frame
                    yield len(frame.decompress(data))
                    data = frame.unused_data if frame.eof else b""
            if not frame.eof:
                raise EOFError("the last frame is incomplete")
        else:
            yield path.stat().st_size


def choose_format(
    name: str,
    head: bytes,
    formats: Sequence[ReportFormat],
    lookalikes: Sequence[Lookalike],
    asked: str | None,
    missing_plugins: str,
) -> ReportFormat:
    """The format that recognises `head`. `asked` settles a tie, and reads a file that none recognises."""
    if not head.strip():
        raise no_measured_lines(name, "is empty")
    fitting = []
    for format in formats:
        try:
            fitting += [format] if format.detect(head) else []
        except Exception as error:
            missing_plugins += f" The format {format.name} failed to look at it ({type(error).__name__}: {error})."
    names = " or ".join(format.name for format in fitting)
    if len(fitting) == 1 and asked is None:
        return fitting[0]
    if fitting and asked not in [format.name for format in fitting]:
        cause = f"{name} holds {names} data" + (f", not {asked}." if asked else ".")
        raise CovledgerError("report-format-mismatch", cause, f"Give the format as {names}.")
    if not fitting:
        refuse_lookalike(name, head, lookalikes, missing_plugins)
    if asked:
        return next(format for format in formats if format.name == asked)
    known = ", ".join(format.name for format in formats) or "none"
    raise CovledgerError(
        "report-unrecognised",
        f"{name} is in no format that a loaded plugin reads ({known}); line 1 begins {quote(head.lstrip(), 40)}.",
        missing_plugins.strip() or "Have the coverage tool write one of those formats.",
    )


def refuse_lookalike(name: str, head: bytes, lookalikes: Sequence[Lookalike], missing_plugins: str) -> None:
    for each in lookalikes:
        if re.search(each.mark, head[:4096]):
            raise CovledgerError("report-unusable", f"{name} is {each.what}.", each.advice(missing_plugins))


def no_measured_lines(name: str, detail: str) -> CovledgerError:
    return CovledgerError(
        "no-measured-lines",
        f"No measured lines: {name} {detail}, which is neither 0% nor 100%.",
        "Check that the tests ran under the coverage tool, and that it was pointed at the sources.",
    )
