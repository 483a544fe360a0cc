#!/bin/sh
# Unpacks Debian's AArch64 builds of the libraries that we link into a directory, for a cross build.
# It changes nothing in the system. usage: aarch64_root.sh DIRECTORY
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial" "$work/archives/partial" "$(dirname "$1")"
: >"$work/status"
apt() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
        -o Dir::State::Lists="$work/lists" -o Dir::State::status="$work/status" -o Dir::Cache="$work" \
        -o Debug::NoLocking=1 "$@"
}
apt update
apt install --yes --download-only --no-install-recommends \
    libelf-dev libdw-dev libiberty-dev libzstd-dev liblz4-dev zlib1g-dev libarchive-dev nettle-dev
for package in "$work"/archives/*.deb; do
    case ${package##*/} in
    libc6* | linux-libc* | libgcc*) ;; # the cross compiler has its own
    *) dpkg-deb -x "$package" "$work/root" ;;
    esac
done
find "$work/root" -lname '/*' | while read -r link; do
    ln -sfnr "$work/root$(readlink "$link")" "$link"
done
mv "$work/root" "$1"
