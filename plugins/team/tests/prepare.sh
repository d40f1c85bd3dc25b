#!/usr/bin/env bash
# rclone is a real S3 server, and actionlint checks the workflows that the docs offer.
set -euo pipefail
prefix="$(dirname "$0")/../../../.venv/tools/team"
if [ ! -x "$prefix/bin/rclone" ]; then
  micromamba create --yes --quiet --prefix="$(realpath -m "$prefix")" --override-channels --channel=conda-forge --no-deps rclone actionlint
fi
