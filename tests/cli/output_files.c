/* Tests which files the commands may replace, and what a replaced file keeps. */
#include "tests/support/test.h"

#include <sys/xattr.h>
#include <unistd.h>

#define LOG "$ROOT/tests/data/stored/0.1/trace.log"

/* The command must fail with this message, and change no file. */
static void expect_refusal(const char *command, const char *message) {
    QUIETLY("find . -type f ! -name .sums | sort | xargs -d '\\n' cksum >.sums");
    ENDS(shell("%s", command), 2, message);
    QUIETLY("find . -type f ! -name .sums | sort | xargs -d '\\n' cksum | diff .sums -");
}

TEST(no_command_replaces_an_input_however_it_is_named, PLAIN) {
    static const char *const commands[] = {
        "$FATRT pack -o k.fatbin k.fatbin $IMAGES/basic_sm80.cubin",
        "$FATRT pack -o k.fatbin symbolic",
        "$FATRT pack -o symbolic hard",
        "$FATRT pack -o k.fatbin - <k.fatbin",
        "$FATRT embed --name k -o k.o k.o",
        "$FATRT embed --name k -o image.c ./image.h",
        "$FATRT report --timeline log log",
        "$FATRT cc $CC -shared x.c -L. -lx -o libx.so",
        "$FATRT cc $CC @flags -o flags"};
    QUIETLY(
        "$FATRT pack -o k.fatbin $IMAGES/tiny.ptx && ln -s k.fatbin symbolic && ln k.fatbin hard "
        "&& cp $IMAGES/hip_gfx942.hsaco k.o && cp $IMAGES/tiny.ptx image.h && cp " LOG " log && "
        "echo 'int main(void) { return 0; }' >x.c && cp $IMAGES/no_gpu.so libx.so && "
        "echo x.c >flags");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        expect_refusal(commands[i], "is both an input and the output");
}

TEST(extract_replaces_no_input, PLAIN) {
    QUIETLY(
        "mkdir in && cp $IMAGES/tiny.ptx in/k && { cat in/k; echo // mine; } >in/k.0.sm_90a.ptx");
    expect_refusal("$FATRT extract -o in in/k in/k.0.sm_90a.ptx --exclude '*.ptx'", "is an input");
    ENDS(shell("$FATRT extract -o in in"), 2, "in/k.0.sm_90a.ptx is an input");
    QUIETLY("grep -q mine in/k.0.sm_90a.ptx");
}

TEST(no_command_replaces_a_file_of_another_kind, PLAIN) {
    static const char *const rows[][2] = {
        {"$FATRT pack -o libwork.so $IMAGES/tiny.ptx", "libwork.so exists and is not a fatbin"},
        {"$FATRT pack -o main.c $IMAGES/tiny.ptx", "main.c exists and is not a fatbin"},
        {"$FATRT pack -o k.cubin $IMAGES/tiny.ptx", "k.cubin exists and is not a fatbin"},
        {"$FATRT pack -o k.fatbin $IMAGES/hip.hipfb", "is not an offload bundle"},
        {"$FATRT report --timeline main.c " LOG, "main.c exists and is not a timeline"},
        {"$FATRT embed --name k -o main.o $IMAGES/tiny.ptx", "main.o exists and is not one that"},
        {"$FATRT embed --name k -o main.c $IMAGES/tiny.ptx", "main.c exists and is not one that"},
        {"$FATRT embed --name k -o own.o $IMAGES/tiny.ptx", "own.h exists and is not one that"},
        {"$FATRT extract -o . $IMAGES/tiny.ptx", "is not such an image"},
        {"$FATRT cc $CC -o main.c main.o", "main.c exists and is not a program"},
        {"$FATRT cc $CC -o main.o main.c", "main.o exists and is not a program"},
        {"$FATRT cc $CC -o image main.c", "image exists and is not a program"}};
    QUIETLY(
        "cp $IMAGES/libtwo.so libwork.so && cp $IMAGES/basic_sm80.cubin k.cubin && cp k.cubin "
        "image && cp $IMAGES/multi.fatbin k.fatbin && echo 'int main(void) { return 0; }' | tee "
        "own.h tiny.ptx.0.sm_90a.ptx >main.c && $CC -c main.c");
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        expect_refusal(rows[i][0], rows[i][1]);
}

TEST(forgotten_output_name_is_caught_and_a_rebuild_is_not, PLAIN) {
    QUIETLY("mkdir one && $FATRT pack -o k_80.fatbin $IMAGES/basic_sm80.cubin && "
            "$FATRT pack -o k_90.fatbin $IMAGES/basic_sm90a.cubin && cp $IMAGES/mode_size.fatbin "
            "one/a.fatbin && cp $IMAGES/mode_none.fatbin one/b.fatbin");
    expect_refusal("$FATRT pack -o *.fatbin", "k_80.fatbin holds code that would be lost");
    expect_refusal("$FATRT pack --compress lz4 -o k_*", "the first match of a wildcard");
    expect_refusal("$FATRT pack -o one/*", "one/a.fatbin holds code that would be lost");
    QUIETLY("for how in none zstd none; do $FATRT pack --compress $how -o all.fatbin k_*.fatbin || "
            "exit; done && $FATRT pack -o all.fatbin $IMAGES/tiny.ptx");
}

TEST_EACH(rebuild_keeps_the_permissions_and_the_link, PLAIN, 6) {
    static const char *const rows[][2] = {
        {"pack -o out $IMAGES/tiny.ptx", "out"},
        {"embed --name k -o out.o $IMAGES/tiny.ptx", "out.o"},
        {"embed --name k -o out.c $IMAGES/tiny.ptx", "out.h"},
        {"report --timeline out " LOG " || [ $? = 1 ]", "out"},
        {"extract -o . $IMAGES/tiny.ptx", "tiny.ptx.0.sm_90a.ptx"},
        {"cc $CC -frandom-seed=1 main.c -o out", "out"}};
    const char *file = rows[_i][1];
    QUIETLY("echo 'int main(void) { return 0; }' >main.c && echo '$FATRT %s' >build && "
            "sh build >log && chmod go= %s && ls -l %s | cut -c-10 >mode && sh build >log && "
            "ls -l %s | cut -c-10 | diff mode -",
            rows[_i][0], file, file, file);
    if (_i != 4) /* extract takes its names from the inputs, and follows no link */
        QUIETLY("mkdir store && mv %s made && ln -s store/new %s && sh build >log && test -L %s && "
                "cmp made store/new && { test ! -x made || ./out; }",
                file, file, file);
}

TEST(program_that_replaces_an_empty_private_file_can_run, PLAIN) {
    ENDS(shell("echo 'int main(void) { return 0; }' >main.c && out=$(mktemp -p .) && "
               "$FATRT cc $CC main.c -o $out && $out && stat -c %%a $out"),
         0, "700\n");
}

/* Without its ACL, the file's group would get what only one user had. */
TEST(replaced_file_keeps_its_owner_and_acl, PLAIN) {
    static const uint32_t acl[] = {2,   0x60001, ~0U, 0x40002, 12345, 0x4,
                                   ~0U, 0x40010, ~0U, 0x20,    ~0U};
    uint32_t kept[COUNT_OF(acl)] = {0};
    QUIETLY("$FATRT pack -o out $IMAGES/tiny.ptx && { chown 12:34 out 2>/dev/null; ls -ln out | "
            "cut -d' ' -f3,4 >owner; }");
    bool has_acls = setxattr("out", "system.posix_acl_access", acl, sizeof acl, 0) == 0;
    QUIETLY("$FATRT pack -o out $IMAGES/basic.ptx && ls -ln out | cut -d' ' -f3,4 | diff owner -");
    getxattr("out", "system.posix_acl_access", kept, sizeof kept);
    ck_assert(!has_acls || memcmp(acl, kept, sizeof acl) == 0);
}
