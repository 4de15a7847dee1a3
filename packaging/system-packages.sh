#!/bin/sh
# Installs the Debian packages that a task needs and that are missing. Usage: system-packages.sh venv|run|test
set -eu

QT="libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 libxkbcommon0 libxkbcommon-x11-0
    libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 fonts-dejavu-core fonts-inter"

case "$1" in
    venv) wanted="python3-venv" ;;
    run) wanted="$QT" ;;
    test) wanted="$QT xvfb xauth xdotool openbox postgresql" ;;
esac

# Elsewhere the Qt wheels bring what they need, or the app names the library that is missing.
command -v apt-get >/dev/null || exit 0

missing=""
for package in $wanted; do
    # Debian 13 renamed some libraries with the suffix t64.
    dpkg-query -W -f '${Status}\n' "$package" "${package}t64" 2>/dev/null | grep -q 'ok installed' ||
        missing="$missing $package"
done
[ -n "$missing" ] || exit 0

as_root=""
[ "$(id -u)" = 0 ] || as_root="sudo"
echo "Installing system packages${as_root:+ with sudo}:$missing"
if [ -n "$as_root" ] && ! command -v sudo >/dev/null; then
    echo "There is no sudo here. As root, run: apt-get install$missing" >&2
    exit 1
fi
$as_root apt-get update -qq
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
