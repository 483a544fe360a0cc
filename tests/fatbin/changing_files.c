/* Tests libfatrt-inspect on files that change while they are open, and the SIGBUS handler that this
 * needs. */
#include "tests/support/test.h"

#include <fatrt/inspect.h>

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define CHANGED "it was cut short or changed while it was being read"

static fatrt_file *open_copy(const char *name) {
    fatrt_file *file = NULL;
    QUIETLY("cp $IMAGES/%s in && touch -d yesterday in", name);
    OK(fatrt_file_open("in", 0, &file));
    return file;
}

static void expect_changed(const fatrt_file *file) {
    fatrt_reader *reader = NULL;
    fatrt_check *check = NULL;
    const void *data = NULL;
    size_t size = 0;
    size_t last = fatrt_file_describe(file)->image_count - 1;
    OK(fatrt_reader_open(file, &reader));
    EXPECT(fatrt_reader_symbols(reader, last, &size), FATRT_ERROR_IO);
    EXPECT(fatrt_reader_bytes(reader, last, &data, &size), FATRT_ERROR_IO);
    fatrt_check_options options = FATRT_STRUCT(fatrt_check_options, .gpu = "sm_90");
    EXPECT(fatrt_check_open(file, &options, &check), FATRT_ERROR_IO);
    CONTAINS(fatrt_inspect_error(), CHANGED);
    EXPECT(fatrt_file_verify(file), FATRT_ERROR_IO);
    fatrt_reader_close(reader);
}

TEST_EACH(each_read_of_a_changed_file_fails, PLAIN, 4) {
    static const char *const changes[] = {": >in", "truncate -s -1 in", "mv in moved && : >moved",
                                          "cat in >same && cat same >in"};
    fatrt_file *file = open_copy("mode_none.fatbin");
    fatrt_pack *pack = NULL;
    QUIETLY("%s", changes[_i]);
    expect_changed(file);
    OK(fatrt_pack_open(&pack));
    EXPECT(fatrt_pack_add(pack, file), FATRT_ERROR_IO);
    fatrt_pack_close(pack);
    fatrt_file_close(file);
}

TEST(member_of_a_thin_archive_is_named, PLAIN) {
    fatrt_file *file = NULL;
    QUIETLY("cp $IMAGES/basic.o member.o && ar rcT thin.a member.o");
    OK(fatrt_file_open("thin.a", 0, &file));
    QUIETLY(": >member.o");
    expect_changed(file);
    CONTAINS(fatrt_inspect_error(), "its member member.o");
    fatrt_file_close(file);
}

TEST(file_that_is_replaced_by_a_rename_is_still_read, PLAIN) {
    fatrt_file *file = open_copy("mode_none.fatbin");
    fatrt_reader *reader = NULL;
    size_t count = 0;
    QUIETLY("echo other >new && mv new in");
    OK(fatrt_reader_open(file, &reader));
    OK(fatrt_reader_symbols(reader, 0, &count));
    ck_assert_uint_gt(count, 0);
    OK(fatrt_file_verify(file));
    EXPECT(fatrt_file_verify(NULL), FATRT_ERROR_INVALID_ARGUMENT);
    fatrt_reader_close(reader);
    fatrt_file_close(file);
}

TEST(what_was_returned_outlasts_the_file_s_bytes, PLAIN) {
    fatrt_file *cubin = open_copy("basic_sm80.cubin");
    fatrt_reader *reader = NULL;
    const void *data = NULL;
    size_t size = 0;
    OK(fatrt_reader_open(cubin, &reader));
    OK(fatrt_reader_bytes(reader, 0, &data, &size));
    fatrt_file *object = open_copy("basic.o");
    QUIETLY(": >in");
    ck_assert(span_equals((struct span){data, size},
                          read_file(source("tests/data/images/basic_sm80.cubin"))));
    ck_assert_str_eq(fatrt_file_container(object, 0)->section, ".nv_fatbin");
    fatrt_reader_close(reader);
    fatrt_file_close(object);
    fatrt_file_close(cubin);
}

static int cut_file(void *user, const char *path, const fatrt_file *file) {
    (void)user;
    (void)file;
    return truncate(path, 0);
}

TEST(summary_of_a_file_that_was_cut_does_not_pass, PLAIN) {
    fatrt_search_options search = FATRT_STRUCT(fatrt_search_options, .on_file = cut_file);
    fatrt_summary_options options =
        FATRT_STRUCT(fatrt_summary_options, .gpus = (const char *[]){"sm_90"}, .gpu_count = 1,
                     .search = &search);
    fatrt_summary *summary = NULL;
    QUIETLY("cp $IMAGES/tiny.ptx first && cp first second");
    EXPECT(fatrt_search((const char *[]){"first"}, 1, &search), FATRT_ERROR_IO);
    ck_assert_str_eq(fatrt_inspect_error(), "first: " CHANGED);
    OK(fatrt_summary_open((const char *[]){"second"}, 1, &options, &summary));
    ck_assert(!fatrt_summary_describe(summary)->passes);
    fatrt_summary_close(summary);
}

static void exit_with_42(int number) {
    (void)number;
    _exit(42);
}

static void fault_in_own_mapping(int has_handler) {
    signal(SIGBUS, has_handler ? exit_with_42 : SIG_DFL);
    fatrt_file *file = NULL;
    fatrt_file_open(source("tests/data/images/tiny.ptx"), 0, &file);
    int empty = open("empty", O_RDWR | O_CREAT, 0600);
    _exit(*(volatile const char *)mmap(NULL, 1, PROT_READ, MAP_SHARED, empty, 0));
}

TEST(program_keeps_its_own_bus_errors_and_gets_its_handler_back, PLAIN) {
    ENDS(in_child(fault_in_own_mapping, false), 128 + SIGBUS, "");
    ENDS(in_child(fault_in_own_mapping, true), 42, "");
    signal(SIGBUS, exit_with_42);
    fatrt_file_close(open_copy("tiny.ptx"));
    ck_assert(signal(SIGBUS, SIG_DFL) == exit_with_42);
}

static void search_under_size_limit(int unused) {
    (void)unused;
    setenv("GCOV_PREFIX", "/dev/null", 1); /* as in LIMIT_FILE_SIZE */
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){512, 512});
    fatrt_search((const char *[]){"k.zip"}, 1, NULL);
    puts(fatrt_inspect_error());
    fflush(stdout);
    _exit(0);
}

TEST_WITH(file_size_limit_fails_a_zip_s_member_with_no_signal, PLAIN, 1, "PYTHON") {
    QUIETLY("cp $IMAGES/multi.fatbin . && $PYTHON -m zipfile -c k.zip multi.fatbin");
    ENDS(in_child(search_under_size_limit, 0), 0,
         "k.zip/multi.fatbin: cannot unpack it: File too large (see ulimit -f)\n");
}
