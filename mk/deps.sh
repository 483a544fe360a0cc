#!/bin/sh
# Installs the Debian packages that building and testing need, and any named as arguments.
set -eu
packages="gcc g++ make libc6-dev binutils pkg-config libelf-dev libdw-dev libiberty-dev libzstd-dev liblz4-dev zlib1g-dev libarchive-dev nettle-dev check $*"

if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "This system has no apt. Install its equivalents of these Debian packages:"
    echo "  $packages"
    echo "On Fedora: gcc gcc-c++ libstdc++-static make pkgconf elfutils-libelf-devel elfutils-devel binutils-devel libzstd-devel lz4-devel zlib-devel libarchive-devel nettle-devel check-devel"
    exit 0
fi

missing=
for package in $packages; do
    dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' ||
        missing="$missing $package"
done
[ -n "$missing" ] || exit 0

as_root=
if [ "$(id -u)" != 0 ]; then
    as_root=sudo
    if ! command -v sudo >/dev/null; then
        echo "As root, run: apt-get install$missing" >&2
        exit 1
    fi
fi
echo "Installing:$missing"
$as_root apt-get update -qq
# shellcheck disable=SC2086 # one word for each package
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
