#!/bin/sh
# Writes the source tarball. The same files give the same bytes. usage: dist.sh VERSION DIRECTORY
set -eu
name=fatrt-$1
mkdir -p "$2"
list=$2/$name.list
trap 'rm -f "$list" "$list.gz"' EXIT

if [ -e .git ]; then
    git ls-files -z >"$list"
    time=$(git log -1 --format=%ct)
else
    find . \( -path ./build -o -samefile "$2" -o -name __pycache__ \) -prune -o -type f -printf '%P\0' |
        LC_ALL=C sort -z >"$list"
    time=$(stat -c %Y Makefile)
fi
tar --create --use-compress-program='gzip -9n' --file "$list.gz" --transform "s,^,$name/," \
    --owner=0 --group=0 --numeric-owner --mode=u+w,go-w,a+rX --mtime="@${SOURCE_DATE_EPOCH:-$time}" \
    --null --files-from "$list"
mv "$list.gz" "$2/$name.tar.gz"
echo "$2/$name.tar.gz"
