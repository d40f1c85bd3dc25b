"""Starting Cargo, with a target folder of our own and the shims that stand between it and its tools."""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from covledger.api import Exit
from covledger.api.services import TestJob

from ._manifests import configuration_files, read_toml, setting, value_at, variable_for
from ._options import OF_BUILD, OF_HARNESS, flags
from ._targets import Target
from ._toolchain import Rust, test_with_fixed_path

BEGAN, ENDED = "covledger: began", "covledger: ended"
"""They frame each target's output."""


class Cargo:
    def __init__(self, job: TestJob, rust: Rust) -> None:
        self._job, self._rust, self._site = job, rust, job.site
        self.measures = job.mode in ("coverage", "trace")
        self.folder = job.site.cache / ("target-measured" if self.measures else "target")
        self._shims, self._starts = install_shims(job.site.cache / "shims"), 0
        self._argv = [rust.cargo, "test", "--color=never", *flags(job, OF_BUILD)]
        if self.measures or not test_with_fixed_path(job.site):
            self._argv.append(f"--target-dir={self.folder}")
        # Cargo would split a runner's path at its spaces.
        self._variables = {"PATH": f"{job.site.environment.get('PATH', os.defpath)}:{self._shims}"}
        if self.measures:
            self._variables |= {
                "RUSTC_WRAPPER": str(self._shims / "covledger-rustc"),
                "COVLEDGER_RUSTC_WRAPPER": self._tool("rustc-wrapper", ""),
                "LLVM_PROFILE_FILE": f"{job.scratch}/build/%m.profraw",
            }
        if "CARGO_BUILD_BUILD_DIR" in job.site.environment or setting(job.site, "build", "build-dir"):
            self._variables["CARGO_BUILD_BUILD_DIR"] = str(self.folder)

    def _tool(self, name: str, default: str) -> str:
        named = self._site.environment.get(name.upper().replace("-", "_"))
        return next(iter(setting(self._site, "build", name)), default) if named is None else named

    def build(self, targets: Sequence[str], output: Callable[[str], None]) -> Exit:
        argv = [*self._argv, *targets, "--no-run", "--message-format=json"]
        return self._job.execute(argv, self._variables, output=output)

    def forget(self, packages: Sequence[str]) -> None:
        named = [f"--package={each}" for each in packages]
        profile = [each for each in self._argv if each.startswith(("--release", "--profile"))]
        self._site.ask([self._rust.cargo, "clean", f"--target-dir={self.folder}", *profile, *named], seconds=300)

    def kept(self, target: Target) -> Path:
        """The folder of its profiles."""
        return self._job.scratch / f"target-{target.number}"

    def start(
        self, arguments: Mapping[Target, Sequence[str]], targets: Sequence[str], output: Callable[[str], None]
    ) -> Exit:
        """Run binaries alone, or doctests alone. To name them to Cargo would change the features that it builds."""
        self._starts += 1
        scripts = self._job.scratch / f"scripts-{self._starts}"
        own = self._variables | {"COVLEDGER_SCRIPTS": str(scripts), "RUSTDOC": str(self._shims / "covledger-rustdoc")}
        # rustdoc would use a runner too, and then run all doctests in one process.
        if not (are_doctests := any(each.is_doctests for each in arguments)):
            own[variable_for("target", self._rust.target, "runner")] = "covledger-runner"
        for target, words in arguments.items():
            name = f"{target.crate.package}/-.sh" if target.is_doctests else f"/{target.crate.program.name}.sh"
            (script := Path(f"{scripts}{name}")).parent.mkdir(parents=True, exist_ok=True)
            script.write_bytes(os.fsencode(self._script(target, [*flags(self._job, OF_HARNESS), *words], own)))
        argv = [*self._argv, *(["--doc"] if are_doctests else targets), "--no-fail-fast"]
        return self._job.execute(argv, own, output=output)

    def _script(self, target: Target, words: Sequence[str], own: Mapping[str, str]) -> str:
        # A test that starts Cargo itself gets the caller's.
        lines = [
            f"export {name}={shlex.quote(self._site.environment[name])}"
            if name in self._site.environment
            else f"unset {name}"
            for name in own.keys() - {"PATH"}
        ]
        (kept := self.kept(target)).mkdir(exist_ok=True)
        if self.measures:
            lines.append(f"export LLVM_PROFILE_FILE={shlex.quote(f'{kept}/%m.profraw')}")
        if self._job.mode == "explain":
            lines.append("export RUST_BACKTRACE=1")
        if target.is_doctests:
            command = f'{shlex.quote(self._tool("rustdoc", "rustdoc"))} "$@" '
            command += shlex.join(f"--test-args={word}" for word in words)
        else:
            command = f'{shlex.join(self._runner())} "$@" {shlex.join(words)}'
        if target.is_doctests and self.measures:
            # rustc tells by a linker's name how to speak to it.
            linker = '"$COVLEDGER_KEPT/${COVLEDGER_LINKER##*/}"'
            lines.append(f"export COVLEDGER_KEPT={shlex.quote(str(kept))}")
            lines.append(f"ln -sf {shlex.quote(str(self._shims / 'covledger-linker'))} {linker}")
            command += f" -C instrument-coverage -C strip=debuginfo -C linker={linker}"
        framed = [f"echo '{BEGAN} {target.number}'", f"{command} 2>&1", f"printf '\\n{ENDED} %s\\n' $?"]
        return "\n".join([*lines, *framed, ""])

    def _runner(self) -> list[str]:
        """The project's own, through which Cargo would start each binary."""
        site = self._site
        if named := setting(site, "target", self._rust.target, "runner"):
            return named
        tables = (value_at(read_toml(file), "target") or {} for file in configuration_files(site))
        conditions = [key for table in tables for key in table if key.startswith("cfg(")]
        return next(
            (runner for key in conditions if (runner := setting(site, "target", key, "runner")) and self._holds(key)),
            [],
        )

    def _holds(self, condition: str) -> bool:
        probe = self._job.scratch / "probe.rs"
        probe.write_text(f'#![no_std]\n#[cfg(not{condition.removeprefix("cfg")})] compile_error!("");\n', "utf-8")
        argv = [self._rust.rustc, "--crate-type=lib", "--emit=metadata", f"--target={self._rust.target}", str(probe)]
        return not self._site.ask([*argv, f"--out-dir={probe.parent}"]).returncode


def install_shims(folder: Path) -> Path:
    """An installed package's files may not be executable."""
    folder.mkdir(exist_ok=True)
    for source in Path(__file__).with_name("shims").glob("covledger-*"):
        if not (shim := folder / source.name).exists() or shim.read_bytes() != source.read_bytes():
            shim.write_bytes(source.read_bytes())
        shim.chmod(0o700)
    return folder
