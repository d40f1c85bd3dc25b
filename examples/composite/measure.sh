#!/usr/bin/env bash
# Runs the tests of the variants named, or of all four, and writes their reports under target/.
set -euo pipefail
cd "$(dirname "$0")"
mkdir -p target

# LLVM's tools must be of rustc's own LLVM: rustup's llvm-tools, or the system's of that version.
llvm() {
  local own
  own="$(rustc --print target-libdir)/../bin/llvm-$1"
  [ -x "$own" ] || own="llvm-$1-$(rustc -vV | sed -n 's/^LLVM version: \([0-9]*\).*/\1/p')"
  "$own" "${@:2}"
}

rust() {
  rustc --test -C instrument-coverage --cfg "feature=\"$1\"" rust/tests.rs -o "target/$1"
  LLVM_PROFILE_FILE="target/$1.profraw" "target/$1" --quiet
  llvm profdata merge "target/$1.profraw" -o "target/$1.profdata"
  llvm cov export "target/$1" --instr-profile "target/$1.profdata" >"target/$1.json"
}

[ $# -gt 0 ] || set -- standard express python web
for variant; do
  rm -f "target/$variant.json"
  case $variant in
    standard | express) rust "$variant" ;;
    python)
      PYTHONPATH=python "${PYTHON:-python3}" -m coverage run --rcfile python/coverage.ini -m unittest discover python/tests
      "${PYTHON:-python3}" -m coverage json --rcfile python/coverage.ini --show-contexts -o target/python.json
      ;;
    web) node_modules/.bin/jest --coverage ;;
    *) echo "No such variant: $variant" >&2 && exit 2 ;;
  esac
done
