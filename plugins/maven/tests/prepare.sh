#!/usr/bin/env bash
# Debian's packages make a Maven repository that works offline.
set -euo pipefail
packages=(junit5 libsurefire-java libjacoco-java libmaven-compiler-plugin-java libmaven-resources-plugin-java)
command -v mvn >/dev/null || packages+=(maven)
command -v javac >/dev/null || packages+=(default-jdk-headless)
if ! dpkg --status "${packages[@]}" >/dev/null 2>&1; then
  apt-get update -qq && apt-get install -y -qq --no-install-recommends "${packages[@]}"
fi
