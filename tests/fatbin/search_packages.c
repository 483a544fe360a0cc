/* Searches read the packages that people ship, and name what they cannot read. */
#include "tests/support/test.h"

#include <fatrt/inspect.h>

#include <glob.h>
#include <string.h>
#include <unistd.h>

/* Defines `package`, and writes GPU code to k, and none to text. */
#define PREPARE                                                                                    \
    "package() { $PYTHON $ROOT/tests/programs/make_package.py \"$@\"; }; "                         \
    "cp $IMAGES/tiny.ptx k && echo text >text && "
#define MAKE_ALL "sh $ROOT/tests/programs/make_packages.sh all $IMAGES/libtwo.so"
/* Prints the paths of the files with GPU code, and the errors, and keeps the status. */
#define LIST(arguments)                                                                            \
    "$FATRT list " arguments " >out 2>&1; status=$?; "                                             \
    "sed -e '/^ /d' -e 's/: [0-9]* images* in .*//' -e 's/^fatrt: //' out; exit $status"

struct findings {
    size_t images, errors, packages;
    struct text files;
};

static int count_file(void *user, const char *path, const fatrt_file *file) {
    struct findings *found = user;
    found->images += fatrt_file_describe(file)->image_count;
    text_add(&found->files, "%s", path);
    return 0;
}

static void count_error(void *user, const char *path, const char *message) {
    CHECK(path[0] && message[0], "an error lacks its path or its message");
    ((struct findings *)user)->errors++;
}

static void count_package(void *user, const char *path) {
    (void)path;
    ((struct findings *)user)->packages++;
}

static struct findings search(const char *path) {
    struct findings found = {0};
    fatrt_search_options options =
        FATRT_STRUCT(fatrt_search_options, .on_file = count_file, .on_error = count_error,
                     .on_package = count_package, .user = &found);
    fatrt_search(&path, 1, &options);
    return found;
}

static void expect_its_library(const char *path) {
    struct findings found = search(path);
    CHECK(found.images == 4 && found.errors == 0 && found.packages == 1,
          "%s has %zu images, %zu errors and %zu packages", path, found.images, found.errors,
          found.packages);
    ck_assert_str_eq(found.files.chars + strlen(path), "/usr/lib/libk.so");
}

/* A tar may lose the zeros that pad its end mark, and a runnable zip needs its first line to be
 * known for one. The step is a divisor of a tar's block. */
static void expect_an_error_wherever_it_is_cut(const char *path) {
    struct span whole = read_file(path);
    struct text cut;
    size_t end = whole.size;
    text_clear(&cut);
    text_add(&cut, "cut/%s", path_basename(path));
    while (strcmp(strrchr(path, '.'), ".tar") == 0 &&
           span_is_zero(span_slice(whole, end - 512, 512)))
        end -= 512;
    size_t last = end < whole.size ? end : end - 1;
    for (size_t at = strstr(path, ".pyz") ? 256 : 0; at < last + 256; at += 256) {
        size_t size = at < last ? at : last;
        write_file(cut.chars, span_at_most(whole, size));
        CHECK(search("cut").errors, "%s passes with %zu of its %zu bytes", path, size, whole.size);
    }
    unlink(cut.chars);
}

static void expect_an_error_whichever_allocation_fails(const char *path) {
    for (long countdown = 1, left = 0; left <= 0; countdown++) {
        allocation_countdown = countdown;
        struct findings found = search(path);
        left = allocation_countdown;
        allocation_countdown = 0;
        CHECK(found.errors || found.images == 4, "%s hides the failure of allocation %ld", path,
              countdown);
    }
}

/* One test does all three, since making the packages takes most of its time. */
TEST_WITH(every_kind_of_package_is_read_whole_or_gives_an_error, PLAIN, 1, "PACKERS") {
    glob_t all;
    QUIETLY(MAKE_ALL " && mkdir cut");
    ck_assert_int_eq(glob("all/*", 0, NULL, &all), 0);
    ck_assert_uint_eq(all.gl_pathc, 30);
    for (size_t i = 0; i < all.gl_pathc; i++) {
        expect_its_library(all.gl_pathv[i]);
        expect_an_error_wherever_it_is_cut(all.gl_pathv[i]);
        expect_an_error_whichever_allocation_fails(all.gl_pathv[i]);
    }
    globfree(&all);
    ENDS(shell("for file in all/*; do $FATRT list - <$file; cat $file | $FATRT list -; done | "
               "grep -c '^/dev/stdin/.*usr/lib/libk.so: 4 images'"),
         0, "60\n");
}

TEST(compressed_file_is_read_under_its_own_name, PLAIN) {
    QUIETLY("mkdir d && gzip <$IMAGES/libtwo.so >d/libk.so.gz && gzip <$IMAGES/tiny.ptx | gzip "
            ">d/twice && echo text | gzip >d/notes.gz && gzip </dev/null >d/nothing.gz");
    ENDS(shell(LIST("d")), 0, "d/libk.so.gz\nd/twice\n");
    ck_assert_uint_eq(search("d").packages, 0);
    ENDS(shell(LIST("d/notes.gz")), 2, "d/notes.gz: what it holds is not GPU code");
    ENDS(shell("head -c -1 d/libk.so.gz >d/cut.gz && " LIST("d")), 2,
         "d/cut.gz: cannot unpack it: the data is cut short");
}

TEST(large_file_of_unknown_size_moves_to_tmpdir, PLAIN) {
    QUIETLY("cp $IMAGES/basic.o big && truncate -s 33M big && cat $IMAGES/multi.fatbin >>big && "
            "gzip -1 -k big && $FATRT list big | tail -n +2 >wanted && "
            "$FATRT list big.gz | tail -n +2 | cmp - wanted");
    ENDS(shell("TMPDIR=absent $FATRT list big.gz"), 2, "big.gz: cannot unpack it into absent");
}

TEST_WITH(damage_that_only_a_checksum_shows_is_an_error, PLAIN, 1, "PYTHON") {
    QUIETLY(PREPARE "package tar k.tar k.ptx=k && sed s/add_one/add_two/ k.tar | gzip >other.gz && "
                    "{ head -c -8 other.gz; gzip <k.tar | tail -c 8; } >k.tar.gz && "
                    "package stored whole.whl k.ptx=k && sed s/add_one/add_two/ whole.whl >k.whl");
    SHOWS(2, "k.tar.gz: cannot unpack it: its gzip data is damaged (incorrect data check)",
          shell(LIST("k.tar.gz")));
    ENDS(shell(LIST("k.whl")), 2, "k.whl/k.ptx: cannot unpack it: ");
}

TEST_WITH(zip_that_is_cut_short_is_not_taken_for_one_inside_it, PLAIN, 1, "PYTHON") {
    QUIETLY(PREPARE "package zip inner.zip k.ptx=k && package stored whole.whl inner.zip=inner.zip "
                    "libk.so=$IMAGES/libtwo.so && head -c 3000 whole.whl >k.whl");
    ENDS(shell(LIST("k.whl")), 2, "k.whl: cannot read the zip file's directory");
}

TEST_WITH(members_after_a_tar_s_end_mark_are_read, PLAIN, 1, "PYTHON") {
    QUIETLY(PREPARE "package tar a a.ptx=k && package tar b b.ptx=k && cat a b >k.tar");
    ENDS(shell(LIST("k.tar")), 0, "k.tar/a.ptx\nk.tar/b.ptx\n");
}

TEST(sparse_member_is_read_with_its_holes, PLAIN) {
    QUIETLY("cp $IMAGES/basic.o k.o && truncate -s 2M k.o && cat $IMAGES/multi.fatbin >>k.o && "
            "truncate -s 100G disk && tar -Scf k.tar disk k.o && gzip -k k.tar && "
            "$FATRT list k.o | tail -n +2 >wanted && for tar in k.tar k.tar.gz; do "
            "$FATRT list $tar | tail -n +2 | cmp - wanted; done");
}

TEST_WITH(names_beyond_ascii_stay_as_they_are, PLAIN, 1, "PYTHON") {
    QUIETLY(PREPARE "export PYTHONUTF8=1; package zip z 'größe 核.ptx=k' && "
                    "package tar t 'größe 核.ptx=k'");
    ck_assert_str_eq(search("z").files.chars, "z/größe 核.ptx");
    ck_assert_str_eq(search("t").files.chars, "t/größe 核.ptx");
}

TEST_WITH(encrypted_member_is_named_and_the_rest_is_read, PLAIN, 1, "PACKERS") {
    QUIETLY(PREPARE "cp k secret && zip -q -P word k.zip secret && zip -q k.zip k");
    ENDS(shell(LIST("k.zip")), 2, "error: k.zip/secret: it is encrypted\n");
    CONTAINS(shell("cat out")->output, "k.zip/k: 1 image");
    SHOWS(0, "--exclude skipped k.zip/secret", shell(LIST("--exclude secret k.zip")));
}

#define LFS "version https://git-lfs.github.com/spec/v1\\noid sha256:0\\nsize 9\\n"
#define UNKNOWN "it is not what its name says"

TEST_WITH(what_should_hold_code_and_cannot_be_read_is_named, PLAIN, 1, "PYTHON") {
    static const char *const rows[][3] = {
        {"k.cubin", "", "it is empty"},
        {"libk.so.1.2", "", "it is empty"},
        {"k.o", "", "it is empty"},
        {"K.PTX", "", "it is empty"},
        {"k.whl", "", "it is empty"},
        {"k.tar.gz", "", "it is empty"},
        {"k.fatbin", LFS, "it is a Git LFS pointer"},
        {"libk.so", LFS, "it is a Git LFS pointer"},
        {"libk.a", LFS, "it is a Git LFS pointer"},
        {"k.deb", LFS, "it is a Git LFS pointer"},
        {"k.cubin.zst", LFS, "it is a Git LFS pointer"},
        {"libz.a", "\\0\\0\\0\\0", "it starts with nothing but zeros"},
        {"k.hsaco", "text\\n", UNKNOWN},
        {"libbad.so", "\\177ELG\\0", UNKNOWN},
        {"k.conda", "<html>404</html>\\n", UNKNOWN},
        {"k.tar.br", "\\033\\377", UNKNOWN},
        {"k.tar.gz.gpg", "\\214\\015", UNKNOWN},
        {"seven", "7z\\274\\257\\047\\034", "it is a 7z archive"},
        {"k.dll", "MZ\\0.nv_fatb", "it is a Windows binary with GPU code"},
        {"zstd", "\\050\\265\\057\\375\\0\\0\\001\\002", "cannot unpack it"}};
    static const char *const places[] = {"d", "d.zip", "d.tgz"};
    QUIETLY("mkdir d");
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        QUIETLY("printf '%s' >d/%s", rows[i][1], rows[i][0]);
    QUIETLY(
        "cp $IMAGES/tiny.ptx d && cd d && $PYTHON -m zipfile -c ../d.zip * && tar -czf ../d.tgz *");
    for (size_t place = 0; place < COUNT_OF(places); place++) {
        const struct outcome *outcome = shell("$FATRT check --gpu sm_90 %s", places[place]);
        for (size_t i = 0; i < COUNT_OF(rows); i++) {
            struct text error;
            text_clear(&error);
            text_add(&error, "error: %s/%s: %s", places[place], rows[i][0], rows[i][2]);
            SHOWS(2, error.chars, outcome);
        }
        SHOWS(0, "--exclude skipped",
              shell("$FATRT check --gpu sm_90 --exclude '[kKlsz]*' %s", places[place]));
    }
}

TEST_WITH(what_only_has_such_a_name_is_no_error, PLAIN, 1, "PYTHON") {
    static const char *const rows[][2] = {{"libc.so", "GROUP ( libc.so.6 )\\n"},
                                          {"liblink.so", "liblink.so.1"},
                                          {"mac.so", "\\317\\372\\355\\376\\0"},
                                          {"._k.cubin", "\\0\\5\\26\\7"},
                                          {"coff.o", "d\\206\\0"},
                                          {"Dockerfile.deb", "FROM debian\\n"},
                                          {"best.pth.tar", "\\200\\2\\212\\n\\0"},
                                          {"weights.bin", LFS},
                                          {"__init__.py", ""},
                                          {"ld.so.conf", ""},
                                          {"k.tar.gz.sha256", "0\\n"},
                                          {"plain.exe", "MZ\\0"},
                                          {"manifest.json", "[{\"Layers\": 3}]"},
                                          {"index.json", "{\"manifests\""}};
    QUIETLY("mkdir d && cd d && echo text | gzip >ld.so.8.gz && tar -cf empty.tar -T /dev/null && "
            "head -c 516 /dev/zero | tr '\\0' '\\1' >recursion.tar && "
            "{ yes // | head -n 30000; cat $IMAGES/tiny.ptx; } >k.ptx");
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        QUIETLY("printf '%s' >d/%s", rows[i][1], rows[i][0]);
    QUIETLY("tar -czf d.tgz d && $PYTHON -m zipfile -c d.zip d");
    ENDS(shell(LIST("d d.tgz d.zip")), 0, "d/k.ptx\nd.tgz/d/k.ptx\nd.zip/d/k.ptx\n");
}

TEST_WITH(package_whose_files_cannot_be_read_is_an_error, PLAIN, 1, "PYTHON") {
    QUIETLY(PREPARE "echo 2.0 >debian-binary && package tar control.tar && cp text data.tar.new && "
                    "ar rc none.deb debian-binary control.tar && "
                    "ar rc new.deb debian-binary control.tar data.tar.new && "
                    "package stored none.conda metadata.json=text && "
                    "package stored new.conda pkg-k.tar.zst=text");
    ENDS(shell(LIST("none.deb")), 2,
         "none.deb: it is cut short or damaged: it has no member data.tar*");
    ENDS(shell(LIST("none.conda")), 2,
         "none.conda: it is cut short or damaged: it has no member pkg-");
    ENDS(shell(LIST("new.deb")), 2,
         "new.deb: the archive of its files is damaged or encrypted, or");
    ENDS(shell(LIST("new.conda")), 2,
         "new.conda: the archive of its files is damaged or encrypted");
}

/* libarchive has no decoder of its own for these. */
TEST(no_program_is_run_to_decompress, PLAIN) {
    QUIETLY("mkdir bin d && for name in lzop lrzip grzip; do "
            "printf '#!/bin/sh\\n: >%%s/ran\\n' $PWD >bin/$name; done && chmod +x bin/* && cd d && "
            "printf '\\211LZO\\0\\r\\n\\032\\n%%64s' >a && printf 'LRZI\\0\\6%%64s' >b && "
            "printf 'GRZipII\\0\\2\\4:)%%64s' >c.tar && for f in a b c.tar; do gzip -k $f; done");
    ENDS(shell("PATH=$PWD/bin:$PATH $FATRT list d 2>&1 | grep -c error; test ! -e ran"), 0, "6\n");
    QUIETLY("! nm -D $FATRT | grep -E 'archive_read_.*_(all|program|lzop|lrzip|grzip)'");
}

TEST_WITH(nesting_and_size_are_limited_in_every_format, PLAIN, 1, "PACKERS") {
    QUIETLY(PREPARE "cp k 0 && for i in 1 2 3 4 5; do tar -czf $i $((i - 1)); done && "
                    "cp k gz && for i in 1 2 3 4 5; do gzip <gz >next && mv next gz; done && "
                    "cp $IMAGES/basic.o big && truncate -s 300M big && zstd -q big && "
                    "tar --zstd -cf big.tzst big && truncate -s 2G text && "
                    "tar -cf - text | head -c 1M | zstd -q >text.tzst");
    ENDS(shell(LIST("4")), 0, "4/3/2/1/0\n");
    ENDS(shell(LIST("5")), 2, "5/4/3/2/1: packages are nested beyond the limit of 4");
    ENDS(shell(LIST("gz")), 2, "gz: compression is nested beyond the limit of 4");
    ENDS(shell(LIST("big.zst")), 2, "big.zst: it is beyond the limit for all that is unpacked");
    ENDS(shell(LIST("big.tzst")), 2,
         "big.tzst/big: it is beyond the limit for all that is unpacked");
    ENDS(shell(LIST("text.tzst")), 2, "text.tzst/text: it decompresses to more than the limit");
}

static const char *const layouts[] = {"docker", "oci"};

/* The image as a tar, as a compressed one, as a directory, and as a tar of that. */
static void expect_in_image(const char *layout, const char *entries, const char *files) {
    QUIETLY(PREPARE "package %s i %s && gzip -c i >z && mkdir d && tar -xf i -C d && tar -cf t d",
            layout, entries);
    for (const char *form = "izdt"; *form; form++)
        ENDS(shell("$FATRT list %c | sed -n 's,^%c/\\(d/\\)*\\(.*\\): 1 image.*,\\2,p' | "
                   "LC_ALL=C sort | tr '\\n' ' '",
                   *form, *form),
             0, files);
}

TEST_WITH(later_layers_replace_and_remove_files, PLAIN, 2, "PYTHON") {
    expect_in_image(layouts[_i],
                    "kept=k replaced=k gone=k back=k sub/gone/k=k sub/kept=k ./opaque/old=k "
                    "now_file/k=k now_directory=k now_link=k empty.so= twice/k=k "
                    "+ replaced=text .wh.gone= .wh.back= sub/ sub/.wh.gone= opaque/new=k "
                    "opaque/.wh..wh..opq= now_file=text now_directory/ now_link@kept .wh.empty.so= "
                    "same=k .wh.same= twice=text "
                    "+ + back=k twice/",
                    "back kept opaque/new same sub/kept ");
}

TEST_WITH(hard_link_keeps_a_file_whose_first_name_is_removed, PLAIN, 2, "PYTHON") {
    expect_in_image(layouts[_i],
                    "a=k b%a c%a other=k link%other e=k f%e + .wh.a= .wh.e= .wh.f=", "b other ");
}

TEST_WITH(layer_that_occurs_twice_counts_in_both_places, PLAIN, 2, "PYTHON") {
    expect_in_image(layouts[_i], "a=k + .wh.a= b=k + a=k", "a b ");
}

TEST_WITH(several_images_are_kept_apart, PLAIN, 2, "PYTHON") {
    expect_in_image(layouts[_i], "a=k + b=k ++ a=k + .wh.a= c=k",
                    _i ? "app:1/amd64/a app:1/amd64/b app:2/amd64/c " : "app:1/a app:1/b app:2/c ");
}

TEST_WITH(image_is_judged_by_its_last_version_of_a_file, PLAIN, 2, "PYTHON") {
    QUIETLY(PREPARE "package %s new.tar k=$IMAGES/basic_sm80.cubin + k=k && "
                    "package %s old.tar k=k + k=$IMAGES/basic_sm80.cubin",
            layouts[_i], layouts[_i]);
    SHOWS(0, "new.tar", shell("$FATRT check --gpu sm_90 new.tar"));
    SHOWS(1, "old.tar", shell("$FATRT check --gpu sm_90 old.tar"));
}

TEST_WITH(image_without_gpu_code_fails_however_it_is_named, PLAIN, 1, "PYTHON") {
    QUIETLY(PREPARE "package oci i a=text && mkdir d && tar -xf i -C d");
    ENDS(shell("for image in i d d/; do $FATRT check --gpu sm_90 $image k >out; echo $?; done"), 0,
         "1\n1\n1\n");
}

TEST_WITH(what_lies_beside_an_image_is_read_but_not_a_stale_blob, PLAIN, 1, "PYTHON") {
    QUIETLY(PREPARE
            "package oci i a=k && mkdir d && tar -xf i -C d && package tar d/extra.tar b=k && "
            "cp d/extra.tar d/blobs/sha256/00 && tar -czf t -C d .");
    ENDS(shell(LIST("d t")), 0, "d/a\nd/extra.tar/b\nt/a\nt/extra.tar/b\n");
}

TEST_WITH(incomplete_image_is_an_error, PLAIN, 1, "PYTHON") {
    static const char *const rows[][3] = {
        {"docker", "rm $(ls */layer.tar | head -n 1)", "/layer.tar: it is missing"},
        {"docker", "truncate -s 2048 */layer.tar", "the data is cut short"},
        {"docker", "for f in */layer.tar; do echo text >$f; done", "compression is unknown"},
        {"docker", "truncate -s -3 manifest.json", "manifest.json: it is damaged"},
        {"docker", "sed -i 's/\"Layers\": ./&1, /' manifest.json", "list of layers is damaged"},
        {"oci", "for f in blobs/*/*; do ! gzip -tq $f 2>/dev/null || rm $f; done", "it is missing"},
        {"oci", "rm $(grep -l layer.v1 blobs/*/*)", "none of the images"},
        {"oci", "rm $(grep -l arm64 blobs/*/*)", "it is missing"},
        {"oci", "rm index.json", "index.json: it is missing"},
        {"oci", "truncate -s 40 index.json", "index.json: it is damaged"}};
    QUIETLY(PREPARE "for kind in docker oci; do package $kind $kind a=k + b=k; done");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        QUIETLY("rm -rf d && mkdir d && cd d && tar -xf ../%s && %s && tar -cf ../t .", rows[i][0],
                rows[i][1]);
        SHOWS(2, rows[i][2], shell("$FATRT list d"));
        SHOWS(2, rows[i][2], shell("$FATRT list t"));
    }
}

TEST_WITH(image_with_many_files_takes_linear_time, UNSANITIZED(PLAIN), 1, "PYTHON") {
    QUIETLY(PREPARE "package docker i $(seq -f d/%%.0f= 20000) k=k + $(seq -f d/.wh.%%.0f= 20000)");
    ENDS(shell("ulimit -t 2; " LIST("i")), 0, "i/k\n");
}
