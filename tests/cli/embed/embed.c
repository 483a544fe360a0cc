/* Tests the `fatrt embed` command. */
#include "tests/support/test.h"

#define EMBED "$FATRT embed --name m "
#define STRICT "-Wall -Wextra -pedantic -Werror -I$ROOT/include "
#define LIST_PROGRAM "$ROOT/tests/programs/list_modules.c $BUILD/lib/libfatrt.a $LIBS"

static const char *const forms[] = {"m.c", "m.o"};

TEST_EACH(mixed_inputs_become_one_module, PLAIN, 2) {
    QUIETLY(EMBED "-o %s $IMAGES/basic.ptx $IMAGES/basic_sm80.cubin $IMAGES/multi.fatbin",
            forms[_i]);
    ENDS(shell("$CC " STRICT "-Wl,--gc-sections %s " LIST_PROGRAM " -o list && ./list", forms[_i]),
         0, "m: _Z4fillIfEvPT_S0_ _Z6hiddenv mix\n");
    CONTAINS((const char *)read_file("m.h").data, " *   mix(1, 8, 24, 2)\n");
}

TEST(generated_files_compile_as_c99_and_cxx, PLAIN) {
    QUIETLY(EMBED "-o m.c $BUILD/tests/kernels_100.ptx $BUILD/tests/kernels_100.so");
    QUIETLY("$CC -std=c99 -Wmissing-prototypes " STRICT "-include m.h -c m.c && "
            "$CXX -std=c++17 " STRICT "-include m.h -xc++ -c m.c");
}

TEST(object_and_source_hold_the_same_bytes, PLAIN) {
    QUIETLY(
        "for out in a.c b.o; do " EMBED "-o $out $BUILD/tests/kernels_100.ptx; done && "
        "$CC -I$ROOT/include -c a.c && for x in a b; do objcopy -O binary -j .nv_fatbin $x.o $x; "
        "done && test -s a && cmp a b && cmp a.h b.h");
}

TEST(relocations_do_not_grow_with_the_kernels, PLAIN) {
    QUIETLY(
        "for n in 1 500; do { echo '.version 7.0 .target sm_50'; seq -f '.entry k%%g() { ret; }' "
        "$n; } >k.ptx && " EMBED "-o $n.o k.ptx && readelf -r $n.o | wc -l >$n; done; cmp 1 500");
}

TEST_EACH(output_depends_on_neither_time_nor_directory, PLAIN, 2) {
    QUIETLY("mkdir a b && cp $IMAGES/tiny.ptx 'b/other name' && touch -d 2001-01-01 b/* && " EMBED
            "-o a/%s $IMAGES/tiny.ptx && cd b && TZ=Asia/Tokyo " EMBED
            "-o %s other* && rm other* && "
            "diff -r . ../a",
            forms[_i], forms[_i]);
}

TEST(ptx_as_people_save_it_embeds_like_a_clean_file, PLAIN) {
    static const char *const edits[] = {"sed 's/$/\\r/'",
                                        "tr '\\n' '\\r'",
                                        "(printf '\\357\\273\\277'; cat)",
                                        "head -c -2",
                                        "(cat; printf '\\0')",
                                        "(cat; printf '\\n\\n\\032')",
                                        "iconv -t UTF-16",
                                        "(printf '\\376\\377'; iconv -t UTF-16BE)"};
    QUIETLY(EMBED "-o clean.o $IMAGES/tiny.ptx");
    for (size_t i = 0; i < COUNT_OF(edits); i++)
        QUIETLY("%s <$IMAGES/tiny.ptx | " EMBED "-o edited.o /dev/stdin && cmp clean.o edited.o",
                edits[i]);
}

TEST(any_kernel_or_file_name_is_safe, PLAIN) {
    static const char hostile[] = "*/\n#x\"?\?/\\\x1b\xff";
    struct span cubin = read_file(source("tests/data/images/basic_sm80.cubin"));
    struct blob edited = {0};
    blob_append(&edited, cubin);
    for (uint8_t *at; (at = memmem(edited.data, edited.size, "_Z4fillIfEvPT_S0_", 17));)
        memcpy(at, hostile, sizeof hostile - 1);
    write_file("a *\n\"$x\\.cubin", blob_span(&edited));
    blob_free(&edited);
    QUIETLY(EMBED "-o './*\"\\.c' -- *.cubin && $CC -trigraphs " STRICT
                  "-include ./*.h ./*.c " LIST_PROGRAM " -o list");
    ENDS(shell("./list"), 0, "m: */\n#x\"?\?/\\\x1b\xffT_S0_ _Z6hiddenv mix\n");
    CONTAINS(shell(EMBED "-o w.c *.cubin $IMAGES/tiny.ptx")->output,
             "*/\\x0a#x\"?\?/\\?\\xffT_S0_");
}

TEST(images_that_disagree_are_refused, PLAIN) {
    static const char *const rows[][2] = {
        {"$IMAGES/tiny.ptx other.ptx", "(PTX sm_90a) are different code for one target"},
        {"$IMAGES/hip.hipfb $IMAGES/kernels_100.hipfb", "gfx1100) are different code for one"},
        {"$IMAGES/mode_none.fatbin wide.ptx",
         "disagree on the parameters of the kernel _Z5scalePffi, which have the sizes (8, 4, 4) "
         "and (8, 8, 4)"},
        {"long.ptx $BUILD/tests/kernels_100.so", "(host) disagree on the parameters of the kernel"},
        {"bias.ptx $BUILD/tests/kernels_100.so", "on the size of the variable bias: 8 and 4 bytes"},
        {"$BUILD/lib/libfatrt-mlir-cuda.so", "exports no kernel"}};
    QUIETLY(
        "sed 's/.param .f32/.param .f64/' $IMAGES/tiny.ptx >wide.ptx && "
        "sed 's/add.s32/sub.s32/' $IMAGES/tiny.ptx >other.ptx && K=$BUILD/tests/kernels_100.ptx "
        "&& sed 's/.param .u32/.param .u64/' $K >long.ptx && sed 's/32 bias/64 bias/' $K "
        ">bias.ptx");
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        ENDS(shell(EMBED "-o m.o %s", rows[i][0]), 2, rows[i][1]);
    QUIETLY("test ! -e m.o && " EMBED "-o m.o $IMAGES/tiny.ptx $IMAGES/crlf.ptx");
}

TEST(image_that_lacks_kernels_gives_a_warning, PLAIN) {
    SHOWS(0, "(PTX sm_90a) lacks kernels that other images have: big_param",
          shell(EMBED "-o m.o $IMAGES/tiny.ptx $IMAGES/bigparam.cubin"));
    SHOWS(0, "extras.so (host) lacks kernels",
          shell(EMBED "-o m.o $IMAGES/tiny.ptx $BUILD/tests/extras.so"));
}

TEST(bad_usage_and_bad_input_give_status_2_and_write_nothing, PLAIN) {
    static const char *const rows[][2] = {
        {"-o m.c in/k.ptx", "--name is missing"},
        {"--name m in/k.ptx", "-o is missing"},
        {"--name m -o m.c", "an IMAGE is missing"},
        {"--name m -o", "-o needs a value"},
        {"--name m -o m.c --frob in/k.ptx", "--frob is not an option"},
        {"--name my-kernels -o m.c in/k.ptx", "not a C identifier"},
        {"--name fatrt -o m.c in/k.ptx", "would clash"},
        {"--name m -o m.cpp in/k.ptx", "must end in .c or .o"},
        {"--name m -o m.c --priority 100 in/k.ptx", "from 101 to 65535"},
        {"--name m -o m.c --priority 2e2 in/k.ptx", "not \"2e2\""},
        {"--name m -o m.o --machine vax in/k.ptx", "x86_64 or aarch64"},
        {"--name m -o absent/m.c in/k.ptx", "absent/m.h: cannot write it"},
        {"--name m -o m.c in/k.ptx absent", "absent: cannot read it"},
        {"--name m -o m.c in", "in: cannot read it: Is a directory"},
        {"--name m -o m.c in/empty", "in/empty: it is empty"},
        {"--name m -o m.c in/cut", "in/cut: it is cut short: the container at offset 0"},
        {"--name m -o m.c in/huge in/huge", "too large to link"},
        {"--name m -o m.c $ROOT/tests/data/compiled.cu", "compile source with nvcc"},
        {"--name m -o m.c $BUILD/tests/kernels_100.o", "not a shared object"},
        {"--name m -o m.c $BUILD/lib/libfatrt.a", "it is an archive"},
        {"--name m -o m.c $BUILD/tests/extras.so $BUILD/tests/extras.so", "one host shared object"},
    };
    QUIETLY(
        "mkdir in && cd in && cp $IMAGES/tiny.ptx k.ptx && touch empty && truncate -s 1100M huge "
        "&& head -c 999 $IMAGES/multi.fatbin >cut");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        ENDS(shell("$FATRT embed %s 2>&1 >/dev/null", rows[i][0]), 2, rows[i][1]);
        ENDS(shell("ls -A"), 0, "in\n");
    }
    ENDS(shell("$FATRT frob"), 2, "no command \"frob\"");
    QUIETLY("$FATRT embed --help | grep -q '^example: ' && $FATRT --help | grep -q embed");
}

TEST_EACH(failed_write_leaves_the_old_files, PLAIN, 2) {
    QUIETLY(EMBED "-o %s $IMAGES/tiny.ptx && mkdir old && cp m.* old", forms[_i]);
    ENDS(shell(LIMIT_FILE_SIZE(8) EMBED "-o %s $IMAGES/multi.fatbin", forms[_i]), 2,
         "File too large");
    QUIETLY("diff -x old old .");
}

TEST_EACH(priority_orders_registration_and_atexit_reverses_it, PLAIN, 2) {
    const char *suffix = forms[_i] + 1;
    QUIETLY("$FATRT embed --name late --priority=1000 -o late%s $IMAGES/tiny.ptx && "
            "$FATRT embed --name usual -o usual%s $IMAGES/tiny.ptx && "
            "$FATRT embed --name first --priority 101 -o first%s $IMAGES/tiny.ptx && "
            "$CC -I$ROOT/include late%s usual%s first%s " LIST_PROGRAM " -o list",
            suffix, suffix, suffix, suffix, suffix, suffix);
    ENDS(shell("FATRT_LOG=DEBUG ./list 2>&1 >/dev/null | sed -n 's/.*debug: //p' | tr '\\n' ,"), 0,
         "register first,register usual,register late,"
         "unregister late,unregister usual,unregister first,");
}

TEST_WITH(cuobjdump_reads_the_executable, PLAIN, 2, "CUOBJDUMP") {
    QUIETLY(EMBED "-o %s $IMAGES/basic.ptx $IMAGES/basic_sm80.cubin && "
                  "$FATRT embed --name n -o n.o $IMAGES/mode_size.fatbin && "
                  "$CC -I$ROOT/include %s n.o " LIST_PROGRAM " -o list",
            forms[_i], forms[_i]);
    ENDS(shell("$CUOBJDUMP -lelf -lptx list | grep -c sm_80"), 0, "4\n");
    QUIETLY(
        "$CUOBJDUMP -xelf all list >/dev/null && cmp list.1.sm_80.cubin $IMAGES/basic_sm80.cubin "
        "&& $CUOBJDUMP -ptx list | grep -q '.entry mix'");
}

TEST_WITH(standalone_cubin_is_packed_exactly_as_nvcc_does, PLAIN, 1, "NVCC") {
    QUIETLY(
        "for sm in 80 90a $($NVCC --list-gpu-code | sed -n 's/^sm_\\(1[02]0\\)$/\\1a/p'); do "
        "for form in cubin fatbin; do $NVCC -gencode arch=compute_$sm,code=sm_$sm -$form "
        "$ROOT/tests/data/compiled.cu -o k.$form || exit; done; " EMBED
        "-o m.o k.cubin && objcopy -O binary -j .nv_fatbin m.o ours && cmp ours k.fatbin || exit; "
        "done");
}

TEST_WITH(object_links_with_each_linker, PLAIN, 3, "LLD") {
    static const char *const linkers[] = {"bfd", "gold", "lld"};
    QUIETLY(EMBED
            "-o m.o $IMAGES/tiny.ptx && ln -s $LLD ld.lld && $CC -B. -fuse-ld=%s -I$ROOT/include "
            "m.o " LIST_PROGRAM " -o list",
            linkers[_i]);
    ENDS(shell("./list"), 0, "m: _Z5scalePffi add_one\n");
}

TEST_WITH(object_links_for_either_processor_with_branch_protection, PLAIN, 1, "LLD") {
    QUIETLY(
        "for machine in x86_64 aarch64; do " EMBED "--no-atexit --machine $machine -o $machine.o "
        "$IMAGES/tiny.ptx && $LLD --fatal-warnings -shared -z text $machine.o -o $machine.so || "
        "exit; done; readelf -h aarch64.so | grep -q AArch64 && readelf -n aarch64.so | grep -q "
        "BTI "
        "&& readelf -n x86_64.so | grep -q IBT");
}

TEST(amd_code_in_any_form_becomes_a_plain_bundle, PLAIN) {
    QUIETLY("$FATRT embed --name m -o plain.o $IMAGES/hip.hipfb && for form in v1_zlib v2 v3; do "
            "cat $IMAGES/hip_$form.ccob /dev/zero | head -c 9000 >padded && "
            "$FATRT embed --name m -o m.o padded && objcopy -O binary -j .hip_fatbin m.o $form && "
            "test $(wc -c <$form) -gt 12288 && diff plain.h m.h || exit; done");
    QUIETLY("cat $IMAGES/hip_v1_zlib.ccob $IMAGES/hip_clang14.hipfb >two && $FATRT embed --name m "
            "-o m.o two 2>/dev/null && grep -q hip_negate m.h");
    ENDS(shell("head -c 24 v3"), 0, "__CLANG_OFFLOAD_BUNDLE__");
    ENDS(shell("$FATRT embed --name m -o m.o $IMAGES/with_host.hipfb 2>&1 | grep -o 'the host.*'"),
         0, "the host code in its bundle is left out\n");
    ENDS(shell("head -c 900 $IMAGES/hip_v3.ccob >cut && $FATRT embed --name m -o m.o cut"), 2,
         "cut: offset 0: it is cut short or damaged: the compressed bundle at offset 0");
}

TEST_WITH(llvm_reads_the_executable_s_bundle, PLAIN, 2, "LLVM_OBJDUMP") {
    QUIETLY("echo 'int main(void) { return 0; }' >main.c && "
            "$FATRT embed --name m -o m.%s $IMAGES/hip_v3.ccob $IMAGES/hip_gfx942.hsaco && "
            "$CC -I$ROOT/include main.c m.[co] $BUILD/lib/libfatrt.a $LIBS -o app && "
            "$LLVM_OBJDUMP --offloading app >/dev/null && "
            "cmp app.0.hipv4-amdgcn-amd-amdhsa--gfx942:sramecc+:xnack- $IMAGES/hip_gfx942.hsaco && "
            "test -s app.0.hipv4-amdgcn-amd-amdhsa--gfx1100",
            _i ? "o" : "c");
}
