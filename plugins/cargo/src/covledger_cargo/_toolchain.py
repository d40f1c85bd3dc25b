"""The caller's Rust, the LLVM tools that can read its profiles, and what keeps either from working."""

import hashlib
import re
import shutil
from pathlib import Path

from attrs import frozen

from covledger.api import CovledgerError, clip, decode
from covledger.api.services import Setup, Site

from ._manifests import configuration_files, setting

# rustup may be fetching the toolchain that the project names.
_SECONDS = 600
_INSTALL = "Install Rust from rustup.rs, or with `conda install -c conda-forge rust`."
_FIXED_PATH = re.compile(rb'^(?!\s*//).*"(?:[^"\n]*/)?target/(?:debug|release)/', re.MULTILINE)
# What Cargo says -> (what that means, the remedy).
_INABILITIES = {
    r"requires rustc 1\.|is not supported by the following package|feature `edition\d+` is required"
    r"|failed to parse the `edition` key[^$]*older|lock file version": (
        "This Rust is older than the project asks for",
        "Run `rustup update`.",
    ),
    r"may not be used on the \w+ release channel": (
        "The project needs a nightly Rust",
        "Run `rustup override set nightly`, or name the toolchain in rust-toolchain.toml.",
    ),
    r"failed to download|(?:Could not|Couldn't) resolve|unable to update registry|failed to (?:clone|fetch) into"
    r"|(?:attempting to make an HTTP request|can't checkout from).*offline|failed to read root of directory source"
    r"|(?:no matching package|failed to select a version)[\s\S]*(?:offline|directory source|local registry)": (
        "Cargo cannot get a dependency",
        "Run `cargo fetch` in {folder}, where the crates can be reached.",
    ),
    r"linker `[^`]+` not found|failed to find tool": (
        "Rust needs tools for C",
        "Install them, as with `apt-get install build-essential`.",
    ),
    r"was not found in the pkg-config search path|pkg-config command could not be found|(?:cannot|unable to) find"
    r" (?:library )?-l": ("A C library is missing", "Install its development package, and pkg-config."),
    r"target may not be installed": ("The project's target is not installed", "Run `rustup target add` for it."),
}


@frozen
class Llvm:
    profdata: str
    cov: str


@frozen
class Rust:
    site: Site
    cargo: str
    rustc: str
    about: str
    """What `rustc -vV` says."""

    def fact(self, name: str) -> str:
        return found[1] if (found := re.search(rf"(?m)^{name}: (.*)", self.about)) else ""

    @property
    def target(self) -> str:
        return next(iter(setting(self.site, "build", "target")), self.fact("host"))

    def find_llvm(self) -> Llvm:
        """The format of profiles changes with LLVM's major version."""
        site, major = self.site, self.fact("LLVM version").partition(".")[0]
        libraries = Path(decode(site.ask([self.rustc, "--print=sysroot"]).stdout).strip(), "lib", "rustlib")
        if not any((libraries / self.target / "lib").glob("libprofiler_builtins-*")):
            cause = f"This Rust cannot measure coverage for {self.target}."
            raise CovledgerError("coverage-unavailable", cause, "Use a toolchain from rustup.rs, on the host's target.")
        if (own := libraries / self.fact("host") / "bin" / "llvm-cov").is_file():
            return Llvm(str(own.with_name("llvm-profdata")), str(own))
        for folder in filter(None, site.environment.get("PATH", "").split(":")):
            for suffix in (f"-{major}", ""):
                profdata, cov = (shutil.which(f"llvm-{name}{suffix}", path=folder) for name in ("profdata", "cov"))
                if profdata and cov and (suffix or f"version {major}." in decode(site.ask([cov, "--version"]).stdout)):
                    return Llvm(profdata, cov)
        remedy = (
            "Run `rustup component add llvm-tools`, or put them on the PATH with "
            f"`conda install -c conda-forge llvm-tools={major}` or `apt-get install llvm-{major}`."
        )
        cause = f"Coverage needs llvm-cov and llvm-profdata of LLVM {major}, which is rustc's."
        raise CovledgerError("coverage-unavailable", cause, remedy)


def find_rust(site: Site) -> Rust:
    path = site.environment.get("PATH", "")
    named = site.environment.get("RUSTC") or next(iter(setting(site, "build", "rustc")), "rustc")
    cargo, rustc = shutil.which("cargo", path=path), shutil.which(named, path=path)
    if not (cargo and rustc):
        raise CovledgerError(
            "runner-unavailable", f"There is no `{named if cargo else 'cargo'}` on the PATH.", _INSTALL
        )
    asked = site.ask([rustc, "-vV"], seconds=_SECONDS)
    if asked.returncode:
        said = decode(asked.stderr).strip()
        remedy = f"Run `rustup toolchain install` in {site.folder}." if "toolchain" in said else _INSTALL
        raise CovledgerError("runner-unavailable", f"{rustc} does not work: {clip(said, 400)}", remedy)
    return Rust(site, cargo, rustc, decode(asked.stdout))


def inspect(site: Site) -> Setup:
    command = ("cargo", "test")
    try:
        rust = find_rust(site)
    except CovledgerError as error:
        return Setup("no cargo", command, {"rustc": None}, "", error)
    problem = None
    try:
        rust.find_llvm()
    except CovledgerError as error:
        problem = error
    versions = {"rustc": rust.fact("release"), "llvm-cov": None if problem else rust.fact("LLVM version")}
    if file := test_with_fixed_path(site):
        cause = f"{file} starts a program in target/, where covledger does not build with coverage."
        problem = CovledgerError("coverage-unavailable", cause, 'Have it use env!("CARGO_BIN_EXE_NAME").')
    settings = [each.read_bytes() for each in configuration_files(site) if each.is_file()]
    fingerprint = hashlib.sha256(b"\0".join([rust.about.encode(), *settings])).hexdigest()
    return Setup(f"{rust.cargo} (on the PATH)", command, versions, fingerprint, None, problem)


def test_with_fixed_path(site: Site) -> str | None:
    """It would start a stale program, or none, unless the build is in the project's own folder."""
    for path in sorted(each for each in site.files() if each.endswith(".rs") and site.roles.is_test(each)):
        text = file.read_bytes() if (file := site.root / path).is_relative_to(site.folder) and file.is_file() else b""
        if b"Command" in text and b"target/" in text and _FIXED_PATH.search(text):
            return path
    return None


def require_able(site: Site, said: str) -> None:
    """Raises if Cargo's complaint is about this machine, and not about the project's code."""
    for pattern, (what, remedy) in _INABILITIES.items():
        if found := re.search(pattern, said):
            line = said[said.rfind("\n", 0, found.start()) + 1 :].partition("\n")[0].strip().removeprefix("error: ")
            raise CovledgerError("runner-unavailable", f"{what}: {clip(line, 300)}", remedy.format(folder=site.folder))
