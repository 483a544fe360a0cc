#!/bin/sh
# Writes a package of each kind into a new directory, each with its maker's own tool and with
# LIBRARY as usr/lib/libk.so between two texts. usage: make_packages.sh DIRECTORY LIBRARY
set -eu
programs=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$1" "$work/usr/lib" "$work/DEBIAN" "$work/info"
out=$(realpath "$1")
cp "$2" "$work/usr/lib/libk.so"
cd "$work"
echo text | tee usr/lib/a.txt usr/lib/z.txt >info/index.json
ln usr/lib/libk.so usr/lib/libk.so.1
ln -s libk.so usr/lib/libk.so.2
chmod 755 . DEBIAN
package() { python3 "$programs/make_package.py" "$@"; }

for format in v7 ustar pax gnu; do tar --sort=name --format=$format -cf "$out/$format.tar" ./usr; done
for row in gzip:gz bzip2:bz2 xz:xz lzma:lzma zstd:zst pzstd:zstd lz4:lz4 lzip:lz compress:Z; do
    "${row%:*}" -c <"$out/gnu.tar" >"$out/k.tar.${row#*:}" 2>/dev/null
done
{ head -c 2000 "$out/gnu.tar" | gzip; tail -c +2001 "$out/gnu.tar" | gzip; } >"$out/two_members.tgz"

package zip "$out/k.whl" usr/ usr/lib/a.txt=usr/lib/a.txt usr/lib/libk.so=usr/lib/libk.so
{ echo '#!/usr/bin/env python3'; cat "$out/k.whl"; } >"$out/k.pyz"
zip -q - usr/lib/a.txt usr/lib/libk.so | cat >"$out/streamed.zip"
zip -q -fz -Z bzip2 "$out/zip64.zip" usr/lib/a.txt usr/lib/libk.so

tar --zstd -cf info-k-1-0.tar.zst info
package stored "$out/k-1-0.conda" metadata.json=info/index.json pkg-k-1-0.tar.zst="$out/k.tar.zst" \
    info-k-1-0.tar.zst=info-k-1-0.tar.zst

for kind in docker oci; do
    package $kind "$out/$kind.tar" usr/lib/libk.so=usr/lib/libk.so + usr/lib/z.txt=usr/lib/z.txt
    gzip -k "$out/$kind.tar"
done

rm -r info* usr/lib/libk.so.1
printf 'Package: k\nVersion: 1\nArchitecture: all\nMaintainer: k\nDescription: k\n' >DEBIAN/control
for compression in none gzip xz zstd; do dpkg-deb -Z$compression -b . "$out/$compression.deb" >/dev/null; done

# The hard link makes one entry of the rpm's cpio archive empty.
cat >k.spec <<END
Name: k
Version: 1
Release: 1
Summary: k
License: MIT
AutoReqProv: no
%description
%install
cp -a $work/usr %{buildroot} && ln %{buildroot}/usr/lib/libk.so %{buildroot}/usr/lib/libj.so
%files
/usr/lib/*
END
for payload in w6.gzdio w2.xzdio w3.zstdio; do
    rpmbuild --quiet -bb k.spec -D "_topdir $work/rpm" -D "_tmppath $work" -D "_dbpath $work/db" \
        -D "_rpmdir $out" -D "_rpmfilename ${payload#*.}.rpm" -D "_binary_payload $payload" \
        -D '__os_install_post %{nil}' -D '_build_id_links none' -D 'debug_package %{nil}' >/dev/null
done
