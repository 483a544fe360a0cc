#!/bin/sh
# What the preload adds to an input of clang-repl. docs/performance.md has the method.
# usage: repl.sh DIRECTORY FATRT CLANG_REPL
set -eu
cd "$1"
fatrt=$2
export CLANG_REPL="$3"

printf '#!/bin/sh\nLD_PRELOAD= exec "$CLANG_REPL" "$@"\n' >stock_repl
chmod +x stock_repl
rm -f to_* from_*
mkfifo to_stock from_stock to_ours from_ours
"$fatrt" repl -- ./stock_repl <to_stock >from_stock 2>repl.log &
"$fatrt" repl -- "$CLANG_REPL" <to_ours >from_ours 2>>repl.log &
./take_turns to_stock from_stock to_ours from_ours || cat repl.log
wait
rm to_* from_*
