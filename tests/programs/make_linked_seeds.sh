#!/bin/sh
# Makes seeds for the rewriter's fuzzer in the directory $1: small files whose containers are
# reached in each way, and what pruning makes of them. $CC, $LLD and $FATRT name the tools.
set -eu
images=$PWD/tests/data/images
mkdir -p "$1" && cd "$1"
"$FATRT" pack --compress none -o two.fatbin "$images/basic_sm80.cubin" "$images/basic_sm90a.cubin"
"$FATRT" pack --compress zstd -o small.fatbin two.fatbin
cat >seed.c <<'END'
#define CODE(name, section, file)                                                          \
    __asm__(".pushsection " section "\n.balign 8\n" #name ": .incbin \"" file "\"\n.popsection"); \
    extern const char name[] __attribute__((visibility("hidden")))
CODE(wrapped, ".nv_fatbin, \"a\"", "small.fatbin");
CODE(direct, PLACE, "two.fatbin");
CODE(last, ".nv_fatbin, \"a\"", "small.fatbin");
struct {
    int magic, version;
    const char *code, *unused;
} wrappers[] __attribute__((section(".nvFatBinSegment"))) = {{0x466243b1, 1, wrapped},
                                                             {0x466243b1, 1, last}};
const char *_start(void) { return direct; }
END
$CC -fPIC -c seed.c '-DPLACE=".nv_fatbin"' -o code.o
$CC -fPIC -c seed.c '-DPLACE=".rodata"' -o data.o
"$FATRT" embed --name embedded -o embedded.o small.fatbin
$LLD -shared --build-id --defsym atexit=_start -z pack-relative-relocs code.o embedded.o -o packed.so
$CC -nostdlib -shared -Wl,-z,noseparate-code data.o -o data.so
$CC -nostdlib -no-pie -Wl,-z,noseparate-code code.o -o fixed.exe
ar rcs both.a code.o embedded.o
rm seed.c embedded.h
for file in *.so *.exe; do
    "$FATRT" prune --gpu sm_80 -o "pruned_$file" "$file" >/dev/null
done
