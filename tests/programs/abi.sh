#!/bin/sh
# Compares the shared libraries and the headers' constants with the baseline, or writes it anew
# after that. usage: abi.sh check-abi|abi-baseline LIBRARY_DIRECTORY
set -eu
lib=$2 baseline=tests/data/abi
libraries='libfatrt libfatrt-inspect libfatrt-mlir-cuda libfatrt-mlir-rocm'
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export LC_ALL=C

refuse() {
    echo "ABI: $*" >&2
    exit 1
}

describe() {
    readelf -S "$lib/$1.so" | grep -q debug_info || refuse "$lib/$1.so has no types to compare; build it with -g"
    abidw --headers-dir include/fatrt --drop-private-types --exported-interfaces-only --no-show-locs \
        --no-corpus-path --no-comp-dir-path --no-elf-needed --no-parameter-names --type-id-style hash \
        --suppressions "$baseline/private.suppr" "$lib/$1.so"
}

# Lines of "NODE symbol".
versioned_symbols() {
    sed -n "s/.*<elf-symbol name='\([^']*\)' version='\([^']*\)'.*/\2 \1/p" "$1" |
        grep -v '^FATRT_PRIVATE ' | sort
}

# Lines of "struct.field OFFSET TYPE". Letting a struct grow hides its other changes from abidiff.
fields() {
    awk -F"'" '/<class-decl/ { type = $2 } /<data-member/ { offset = $4 }
        /<var-decl/ { print type "." $2, offset, $4 }' "$1" | sort -u
}

# No function has these in its type, so libabigail does not see them.
constants() {
    for header in include/fatrt/*.h; do echo "#include \"$header\""; done >"$scratch/constants.c"
    {
        echo '#include <stdio.h>'
        printf '%s\n' '#define SHOW(x) printf("%s %lld\n", #x, (long long)(x));'
        echo 'int main(void) {'
        sed -n 's/^    \(FATRT_[A-Z0-9_]*\) = .*/SHOW(\1)/p' include/fatrt/*.h
        for field in grid size index cluster shared shared_bytes; do
            echo "SHOW(offsetof(fatrt_host_block, $field))"
        done
        echo '}'
    } >>"$scratch/constants.c"
    $CC -I. -DFATRT_ASSERT_LAYOUT_ONLY "$scratch/constants.c" -o "$scratch/show"
    "$scratch/show" | sort
}

command -v abidiff >/dev/null || refuse "abidiff is missing; install abigail-tools"
constants >"$scratch/constants.txt"
changed=$(comm -23 "$baseline/constants.txt" "$scratch/constants.txt")
[ -z "$changed" ] || refuse "these constants have changed or gone: $changed"
for library in $libraries; do
    old=$baseline/$library.abi new=$scratch/$library.abi
    describe "$library" >"$new"
    abidiff --no-added-syms --no-architecture --suppressions "$baseline/growth.suppr" "$old" "$new" ||
        refuse "$library would break programs that were built for the baseline"
    fields "$new" >"$scratch/fields"
    changed=$(fields "$old" | comm -23 - "$scratch/fields" | cut -d' ' -f1)
    [ -z "$changed" ] || refuse "these fields have changed or gone: $changed"
    versioned_symbols "$old" >"$scratch/old"
    late=$(versioned_symbols "$new" | comm -13 "$scratch/old" - | join -o 1.2 - "$scratch/old" | uniq)
    [ -z "$late" ] || refuse "$library needs a new version node for: $late"
done
[ "$1" = check-abi ] || cp "$scratch"/*.abi "$scratch/constants.txt" "$baseline"
echo "ABI: compatible with the baseline"
