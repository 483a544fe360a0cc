/* Tests that the commands' time and memory grow in proportion to their input. At these sizes linear
 * work takes about a second at most, and quadratic work far more than the limit. */
#include "tests/support/traced.h"

#define LIMITED "ulimit -t 15; "
#define PTX_HEADER ".version 8.0\\n.target sm_%%d\\n.address_size 64\\n"

/* Runs the awk statements for each `i`. `record(process)` starts a line of the log. */
static void write_log(int count, const char *statements) {
    QUIETLY("awk -v OFS='\\t' 'function record(process) { return \"@fatrt-trace/1\\tp\" process "
            "\"\\t\" i \"\\t1\" } BEGIN { for (i = 0; i < %d; i++) { %s } }' >log",
            count, statements);
}

TEST(report_takes_many_findings_rules_repeats_and_gaps, PLAIN) {
    write_log(100000, "print record(0), \"finding\", i + 1, \"rule\" i, \"message\"; "
                      "print record(0), \"repeat\", 1, i + 1; print record(0), \"blind\", i");
    ENDS(shell(LIMITED "$FATRT report log log >out; grep -c '^rule.*: message' out; grep -c 'not "
                       "seen: [0-9]' out; grep '^  rule0:' out"),
         0, "100000\n100000\n  rule0: 100000 times\n");
}

TEST(report_and_its_timeline_take_many_processes, PLAIN) {
    write_log(100000, "print record(i), \"process\", i, 1, \"host\", i, \"solver\"; "
                      "print record(i), \"finding\", 1, \"rule\", \"at 0x\" i");
    ENDS(shell(LIMITED "$FATRT report --timeline timeline log | grep -o 'and [0-9]* more'; grep -c "
                       "process_name timeline"),
         0, "and 99992 more\n100000\n");
}

TEST(report_joins_alike_findings_only_across_processes, PLAIN) {
    write_log(4,
              "print record(i), \"process\", i, 1, \"host\" (i == 3), \"\", \"solver\"; "
              "print record(i / 2 - i % 2 / 2), \"finding\", i + 1, \"rule\", \"0x\" i \" bad\"");
    ENDS(shell("$FATRT report log | grep '^rule\\|in:'"), 0,
         "rule: 0x0 bad\n  in:     pid 0 on host0; pid 1 on host0; pid 1 on host0\n"
         "rule: 0x1 bad\n  in:     pid 0 on host0\n");
}

/* Each has a target and kernels of its own. */
TEST(embed_and_pack_take_many_images, PLAIN) {
    QUIETLY("mkdir in && awk 'BEGIN { for (i = 1000; i < 7000; i++) { file = \"in/\" i; printf "
            "\"" PTX_HEADER "\", i >file; for (k = 0; k < 20; k++) print \".entry k\" i \"_\" k "
            "\"() {}\" >file; close(file) } }'");
    const struct outcome *outcome = shell(LIMITED "$FATRT embed --name m -o m.o in/*");
    SHOWS(0, "k1001_0, k1001_1, k1001_10, k1001_11, k1001_12 and 119975 more\n", outcome);
    CONTAINS(outcome->output, "5990 more images lack kernels");
    ENDS(shell(LIMITED
               "$FATRT pack -o m.fatbin in/* && $FATRT list m.fatbin | grep -o '6000 images'"),
         0, "6000 images\n");
}

TEST(extract_replaces_the_images_of_many_inputs, PLAIN) {
    QUIETLY("mkdir in && awk 'BEGIN { for (i = 0; i < 5000; i++) { printf \"" PTX_HEADER
            "\", 80 >\"in/\" i; close(\"in/\" i) } }'");
    ENDS(shell(LIMITED "for run in 1 2; do $FATRT extract -o out in/* | wc -l; done"), 0,
         "5000\n5000\n");
}

/* Stands in for a compiler, and keeps the arguments that it gets in a response file. */
#define KEEPER                                                                                     \
    "printf '#!/bin/sh\\ncase $1 in @*) cp ${1#@} kept;; esac\\n' >keep && chmod +x keep && "

static void expect_small_link(void) {
    const struct outcome *outcome = shell(KEEPER "$FATRT cc ./keep @list");
    ENDS(outcome, 0, "");
    ck_assert_int_lt(outcome->peak_mebibytes, 100);
}

TEST(cc_takes_a_long_list_after_one_option, UNSANITIZED(PLAIN)) {
    QUIETLY("{ printf -- -Wl,-s; seq -f ,%%.0f.o 20000 | tr -d '\\n'; } >list");
    expect_small_link();
    QUIETLY("{ sed s/-s,// list; echo; } >wanted && head -1 kept | tr -d '\"' | cmp wanted -");
}

TEST(cc_takes_many_libraries_in_many_directories, UNSANITIZED(PLAIN)) {
    QUIETLY("seq -f '-l%%.0f' 2500 >list && seq -f '-L%%.0f' 2500 >>list");
    expect_small_link();
}

/* The first does not exist, so only the sorting into modules is measured. */
TEST(cc_sorts_many_images_into_modules, PLAIN) {
    ENDS(shell(KEEPER "seq -f '%%.0f/k.ptx' 200000 >list && " LIMITED "$FATRT cc ./keep @list"), 2,
         "1/k.ptx: cannot read it");
}

TEST(cc_explains_many_missing_device_links, PLAIN) {
    QUIETLY("seq -f '.long __cudaRegisterLinkedBinary_%%.0f_' 200000 | $CC -c -xassembler - -o "
            "many.o && printf '#!/bin/sh\\nnm -u many.o >&2; exit 1\\n' >link && chmod +x link");
    ENDS(shell(LIMITED "$FATRT cc ./link many.o 2>&1 | grep error"), 0,
         "fatrt: error: the relocatable device code in many.o was never device-linked.\n");
}

/* The type Pair<T, T>, where T is the same again, 36 deep. Before it come `earlier` substitutions,
 * which are numbered in base 36. */
static void add_deep_type(struct text *name, int earlier) {
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    enum {
        DEPTH = 36
    };
    text_add(name, "4PairI");
    for (int i = 1; i < DEPTH; i++)
        text_add(name, "S%d_I", earlier - 1);
    text_add(name, "iiE");
    for (int i = earlier; i < earlier + DEPTH - 1; i++)
        text_add(name, "S%s%c_E", i < 36 ? "" : "1", digits[i % 36]);
}

/* The second is a pack expansion, which the demangler searches before it prints any of it. */
static const char *deep_name(bool is_pack) {
    static struct text name;
    text_clear(&name);
    text_add(&name, is_pack ? "_Z4deepIJiEEvDp" : "_Z4deepIJiEEv");
    add_deep_type(&name, 1);
    return name.chars;
}

TEST_EACH(deep_template_name_is_shown_mangled, PLAIN, 2) {
    static const char *const commands[] = {"list --kernels", "size --by kernel",
                                           "check --all --gpu sm_75"};
    QUIETLY("printf '" PTX_HEADER ".entry %s() {}\\n.entry _Z5plainv() {}\\n' 80 >deep.ptx",
            deep_name(_i));
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const struct outcome *outcome = shell("ulimit -t 5; $FATRT %s deep.ptx", commands[i]);
        CONTAINS(outcome->output, deep_name(_i));
        CONTAINS(outcome->output, "plain()");
        ck_assert_int_lt(outcome->peak_mebibytes, 200);
    }
}

TEST_EACH(deep_template_name_in_a_finding_is_cut_short_or_mangled, UNSANITIZED(FAKE), 2) {
    const char *shown = _i ? deep_name(_i) : "void deep<int>(Pair<Pair<Pair<";
    QUIETLY(WATCHING "objcopy --redefine-sym double_free=%s $W/mistakes_linked program",
            deep_name(_i));
    REPORTS(traced("", "sh -c 'ulimit -t 5; exec ./program double_free wrong'"), "double-release",
            shown);
    SHOWS(1, shown, shell("ulimit -t 5; $FATRT report log"));
}
