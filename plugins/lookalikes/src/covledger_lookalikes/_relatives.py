"""Files that people mistake for a usable report."""

from covledger.api import Lookalike

RELATIVES = (
    Lookalike(
        "sqlite",
        "an SQLite database, such as coverage.py's .coverage data file",
        rb"^SQLite format 3",
        "Run `coverage json --show-contexts` and import coverage.json.",
    ),
    Lookalike(
        "junit",
        "a JUnit file of test results, which holds no coverage",
        rb"<testsuites?\b",
        "Import the coverage report.",
    ),
    Lookalike("html", "an HTML page", rb"(?i)<!DOCTYPE html|<html\b", "Have the tool write LCOV, XML or JSON as well."),
    Lookalike(
        "jacoco-exec", "JaCoCo's binary execution data", rb"^\x01\xc0\xc0", "Run JaCoCo's report step with XML output."
    ),
    Lookalike(
        "jacoco-csv",
        "JaCoCo's CSV summary, which has totals and no lines",
        rb"^GROUP,PACKAGE,CLASS,",
        "Import jacoco.xml.",
    ),
    Lookalike(
        "llvm-profile",
        "an LLVM profile",
        rb"^(\x81rforpl\xff|\xfflprofi\x81)",
        "Run `llvm-cov export` and import its output.",
    ),
    Lookalike("gcda", "a gcov data file", rb"^(adcg|gcda|oncg|gcno)", "Run lcov or gcovr, and import its report."),
    Lookalike("gcov", "gcov's listing of a source", rb"^ +-: +0:Source:", "Run lcov or gcovr, and import its report."),
    Lookalike(
        "gcovr-json",
        "gcovr's own JSON",
        rb'"gcovr/(summary_)?format_version"',
        "Run gcovr with `--lcov` or `--cobertura`.",
    ),
    Lookalike("archive", "an archive", rb"^PK\x03\x04|^[\s\S]{257}ustar", "Unpack it and import the report inside."),
    Lookalike(
        "v8",
        "raw V8 coverage",
        rb'^\s*\{\s*"result"\s*:\s*\[',
        "Run `c8 report --reporter=json` and import its output.",
    ),
    Lookalike(
        "go-covdata",
        "Go's binary coverage data",
        rb"^\x00c[vw]m",
        "Run `go tool covdata textfmt` and import its output.",
    ),
    Lookalike(
        "opencover",
        "an OpenCover report",
        rb"<CoverageSession\b",
        "Have the tool write Cobertura or LCOV, or convert it with ReportGenerator.",
    ),
    Lookalike(
        "visual-studio",
        "Visual Studio's coverage XML",
        rb"<CoverageDSPriv\b|<results>\s*<modules>",
        "Run `dotnet-coverage merge -f cobertura` on it.",
    ),
    Lookalike(
        "lcov-summary",
        "an LCOV summary, which has each file's totals and no lines",
        rb"(?ms)\A(?!.*^DA:).*^LF:[1-9]",
        "Have the tool write the DA records too; llvm-cov leaves them out under `--summary-only`.",
    ),
)
