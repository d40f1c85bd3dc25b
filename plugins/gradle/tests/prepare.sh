#!/usr/bin/env bash
# Debian's Gradle and JaCoCo are old. JUnit comes from Debian, by the Maven plugin's script.
set -euo pipefail
prefix="$(dirname "$0")/../../../.venv/tools/gradle"
if [ ! -x "$prefix/bin/gradle" ]; then
  micromamba create --yes --quiet --prefix="$(realpath -m "$prefix")" --override-channels --channel=conda-forge --no-deps gradle jacoco
fi
