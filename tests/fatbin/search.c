/* libfatrt-inspect's searches and summaries, through its public calls. */
#include "tests/support/test.h"

#include <fatrt/inspect.h>

#include <string.h>

#define SIZED(type, ...) ((type){.struct_size = sizeof(type), __VA_ARGS__})

struct transcript {
    struct text lines;
    int stop_after; /* files; 0 for never */
};

static int note_file(void *user, const char *path, const fatrt_file *file) {
    struct transcript *seen = user;
    text_add(&seen->lines, "%s %zu\n", path, fatrt_file_describe(file)->image_count);
    return --seen->stop_after == 0;
}

static void note_error(void *user, const char *path, const char *message) {
    ck_assert_str_ne(message, "");
    text_add(&((struct transcript *)user)->lines, "%s error\n", path);
}

static void note_check(void *user, const char *path, const fatrt_file *file, size_t gpu,
                       const fatrt_check *check) {
    ck_assert_ptr_nonnull(file);
    text_add(&((struct transcript *)user)->lines, "%s gpu %zu coverage %d\n", path, gpu,
             (int)fatrt_check_describe(check)->coverage);
}

static fatrt_search_options noting(struct transcript *seen) {
    return SIZED(fatrt_search_options, .on_file = note_file, .on_error = note_error, .user = seen);
}

static void make_tree(void) {
    QUIETLY("mkdir -p d/old d/z && cp $IMAGES/basic.ptx d/b.ptx && ln -s b.ptx d/a.ptx && "
            "cp $IMAGES/basic_sm80.cubin d/old/c.cubin && echo text >d/notes && "
            "cp $IMAGES/basic.ptx k.ptx && $PYTHON -m zipfile -c d/z/p.whl k.ptx d/b.ptx");
}

TEST_WITH(search_reads_directories_and_wheels, PLAIN, 1, "PYTHON") {
    struct transcript seen = {0};
    fatrt_search_options options = noting(&seen);
    make_tree();
    EXPECT(fatrt_search((const char *[]){"d"}, 1, &options), FATRT_OK);
    ck_assert_str_eq(seen.lines.chars,
                     "d/b.ptx 1\nd/old/c.cubin 1\nd/z/p.whl/k.ptx 1\nd/z/p.whl/b.ptx 1\n");

    seen = (struct transcript){0};
    options.excludes = (const char *[]){"old/", "b.*"};
    options.exclude_count = 2;
    EXPECT(fatrt_search((const char *[]){"d"}, 1, &options), FATRT_OK);
    ck_assert_str_eq(seen.lines.chars, "d/z/p.whl/k.ptx 1\n");
    ck_assert(fatrt_search_excludes(&options, "x/old/y"));
    ck_assert(!fatrt_search_excludes(&options, "x/older/y"));
}

static void note_package(void *user, const char *path) {
    text_add(&((struct transcript *)user)->lines, "%s package\n", path);
}

static void note_excluded(void *user, const char *path) {
    text_add(&((struct transcript *)user)->lines, "%s excluded\n", path);
}

TEST_WITH(search_names_outermost_packages_and_what_it_excludes, PLAIN, 1, "PYTHON") {
    struct transcript seen = {0};
    fatrt_search_options options = noting(&seen);
    make_tree();
    QUIETLY("cd d && $PYTHON -m zipfile -c text.whl notes && $PYTHON -m zipfile -c y.zip text.whl");
    options.on_package = note_package;
    options.on_excluded = note_excluded;
    options.excludes = (const char *[]){"old", "b.ptx", "notes"};
    options.exclude_count = 3;
    EXPECT(fatrt_search((const char *[]){"d"}, 1, &options), FATRT_OK);
    ck_assert_str_eq(seen.lines.chars,
                     "d/b.ptx excluded\nd/old excluded\nd/text.whl package\nd/y.zip package\n"
                     "d/z/p.whl package\nd/z/p.whl/k.ptx 1\nd/z/p.whl/b.ptx excluded\n");
}

TEST_WITH(search_ends_when_the_callback_asks, PLAIN, 3, "PYTHON") {
    static const char *const last[] = {"d/b.ptx 1\n", "d/old/c.cubin 1\n", "d/z/p.whl/k.ptx 1\n"};
    struct transcript seen = {.stop_after = _i + 1};
    fatrt_search_options options = noting(&seen);
    make_tree();
    EXPECT(fatrt_search((const char *[]){"d", "k.ptx"}, 2, &options), FATRT_OK);
    CONTAINS(seen.lines.chars, last[_i]);
    ck_assert_str_eq(strstr(seen.lines.chars, last[_i]), last[_i]);
}

TEST(search_goes_on_after_an_error_and_fails_even_with_no_callback, PLAIN) {
    struct transcript seen = {0};
    fatrt_search_options options = noting(&seen);
    const char *paths[] = {"absent", "notes", "k.ptx"};
    QUIETLY("echo text >notes && cp $IMAGES/basic.ptx k.ptx");
    EXPECT(fatrt_search(paths, 3, &options), FATRT_ERROR_IO);
    ck_assert_str_eq(seen.lines.chars, "absent error\nnotes error\nk.ptx 1\n");
    EXPECT(fatrt_search(paths, 3, NULL), FATRT_ERROR_IO);
    CONTAINS(fatrt_inspect_error(), "absent: ");
}

TEST(search_refuses_options_that_it_would_misread, PLAIN) {
    struct {
        fatrt_search_options known;
        uint64_t later;
    } grown = {{.struct_size = sizeof grown}, 0};
    const char *here[] = {"."};
    EXPECT(fatrt_search(here, 1, &grown.known), FATRT_OK);
    grown.later = 1;
    EXPECT(fatrt_search(here, 1, &grown.known), FATRT_ERROR_UNSUPPORTED);
    EXPECT(fatrt_search(here, 1, &SIZED(fatrt_search_options, .flags = 2)),
           FATRT_ERROR_UNSUPPORTED);
    EXPECT(fatrt_search(here, 1, &(fatrt_search_options){0}), FATRT_ERROR_INVALID_ARGUMENT);
    EXPECT(fatrt_search(here, 1, &SIZED(fatrt_search_options, .exclude_count = 1)),
           FATRT_ERROR_INVALID_ARGUMENT);
    EXPECT(fatrt_search(NULL, 1, NULL), FATRT_ERROR_INVALID_ARGUMENT);
}

TEST(summary_passes_exactly_when_the_command_does, PLAIN) {
    static const struct {
        const char *paths[2], *gpus[2];
        int status;
    } rows[] = {{{"k.ptx", "k.ptx"}, {"sm_90", "sm_80"}, 0},
                {{"k.ptx", "old.cubin"}, {"sm_90", "sm_90"}, 1},
                {{"k.ptx", "k.ptx"}, {"sm_90", "gfx90a"}, 1},
                {{"empty", "empty"}, {"sm_90", "sm_90"}, 1},
                {{"k.ptx", "absent"}, {"sm_90", "sm_90"}, 2},
                {{"k.ptx", "cut.cubin"}, {"sm_80", "sm_80"}, 2}};
    QUIETLY("mkdir empty && cp $IMAGES/basic.ptx k.ptx && cp $IMAGES/basic_sm80.cubin old.cubin && "
            "head -c 900 old.cubin >cut.cubin");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        fatrt_summary *summary = NULL;
        EXPECT(fatrt_summary_open(
                   rows[i].paths, 2,
                   &SIZED(fatrt_summary_options, .gpus = rows[i].gpus, .gpu_count = 2), &summary),
               FATRT_OK);
        const fatrt_summary_info *info = fatrt_summary_describe(summary);
        ck_assert_int_eq(info->passes, rows[i].status == 0);
        ck_assert_int_eq(info->error_count > 0, rows[i].status == 2);
        ck_assert_int_eq(shell("$FATRT check --gpu %s,%s %s %s", rows[i].gpus[0], rows[i].gpus[1],
                               rows[i].paths[0], rows[i].paths[1])
                             ->status,
                         rows[i].status);
        fatrt_summary_close(summary);
    }
}

TEST(summary_gives_each_check_and_each_gpus_driver, PLAIN) {
    struct transcript seen = {0};
    fatrt_search_options search = noting(&seen);
    fatrt_summary_options options =
        SIZED(fatrt_summary_options, .gpus = (const char *[]){"9.0", "gfx90a"}, .gpu_count = 2,
              .search = &search, .on_check = note_check, .any_gpu = 1);
    const char *paths[] = {"k.ptx"};
    fatrt_summary *summary = NULL;
    QUIETLY("cp $IMAGES/basic.ptx k.ptx");
    EXPECT(fatrt_summary_open(paths, 1, &options, &summary), FATRT_OK);
    ck_assert_str_eq(seen.lines.chars, "k.ptx gpu 0 coverage 1\nk.ptx gpu 1 coverage 0\nk.ptx 1\n");
    ck_assert(fatrt_summary_describe(summary)->passes);
    const fatrt_gpu_summary *nvidia = fatrt_summary_gpu(summary, 0);
    ck_assert(nvidia->has_code && nvidia->runs_code && nvidia->oldest_driver >= 12000);
    ck_assert_str_eq(nvidia->driver_file, "k.ptx");
    ck_assert(!fatrt_summary_gpu(summary, 1)->has_code);
    ck_assert_str_eq(fatrt_summary_gpu(summary, 1)->driver_file, "");
    ck_assert_ptr_null(fatrt_summary_gpu(summary, 2));
    fatrt_summary_close(summary);

    options.check = &SIZED(fatrt_check_options, .require_native = 1);
    EXPECT(fatrt_summary_open(paths, 1, &options, &summary), FATRT_OK);
    ck_assert_int_eq(fatrt_summary_describe(summary)->failed_count, 1);
    ck_assert(!fatrt_summary_describe(summary)->passes);
    fatrt_summary_close(summary);

    options.check = NULL;
    seen.stop_after = 1;
    EXPECT(fatrt_summary_open(paths, 1, &options, &summary), FATRT_OK);
    ck_assert(!fatrt_summary_describe(summary)->passes);
    fatrt_summary_close(summary);

    options.gpus = (const char *[]){"9.0", "a toaster"};
    EXPECT(fatrt_summary_open(paths, 1, &options, &summary), FATRT_ERROR_INVALID_ARGUMENT);
    options.gpu_count = 0;
    EXPECT(fatrt_summary_open(paths, 1, &options, &summary), FATRT_ERROR_INVALID_ARGUMENT);
    ck_assert_ptr_null(summary);
}

TEST(search_links_from_the_static_library, PLAIN) {
    QUIETLY("echo '#include <fatrt/inspect.h>\n#include <stdio.h>\n"
            "int main(void) { const char *path = \"absent\"; fatrt_search(&path, 1, NULL); "
            "puts(fatrt_inspect_error()); }' >main.c && $CC -I$ROOT/include main.c "
            "$BUILD/lib/libfatrt-inspect.a -larchive -lelf -lzstd -llz4 -lz -pthread -o program");
    SHOWS(0, "absent: ", shell("./program"));
}
