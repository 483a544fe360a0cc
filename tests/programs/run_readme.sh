#!/bin/sh
# Runs the commands of one section of the README in a likeness of the checkout, and prints how their
# output differs from what it shows. Those that .ci/run makes are left out. usage: run_readme.sh TITLE
set -eu
ln -s "$ROOT/include" "$ROOT/samples" .
ln -s "$BUILD" build
: >expected
awk -v title="$1" '
    /^```/ { kind = kind ? "" : substr($0, 4); next }
    !kind && /^#/ { sub(/^#+ /, ""); chosen = $0 == title }
    !kind || !chosen { next }
    kind == "c" { print >"first.c"; next }
    sub(/^clang-repl> /, "") { print >"inputs"; next }
    kind == "sh" || sub(/^\$ /, "") { sub(/ +# .*/, ""); print; next }
    { print >"expected" }' "$ROOT/README.md" >all
test -s all
grep -vxFf "$ROOT/.ci/run" all >commands || true
touch inputs

# The compiler and the build folder are those under test.
cat - commands >script <<'END'
cc() { command $CC "$@"; }
make() { MAKEFLAGS= command make -s -C "$ROOT" B="$B" "$@" >/dev/null; }
END
HOME=$PWD PATH=$BUILD/bin:${CLANG_REPL%/*}:$CUDA_HOME/bin:$PATH \
    LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$CUDA_LIBDIR bash -e script <inputs >got 2>&1 ||
    echo "a command failed"
for file in expected got; do sed -i 's/pid [0-9]*/pid/; s/0x[0-9a-f]*/0x/; /^$/d' $file; done
diff expected got
