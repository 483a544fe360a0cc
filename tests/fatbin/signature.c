/* Tests the splitting and the comparison of demangled names. */
#include "fatbin/format/signature.h"
#include "tests/support/test.h"

TEST(signature_splits_around_nested_brackets, PLAIN) {
    struct signature signature =
        signature_split("std::enable_if<(1>0), void>::type (anonymous namespace)::k<A<int>, (2<3)>"
                        "(B<int, char>, void (*)(int, int), int)");
    ck_assert(span_is(signature.name, "(anonymous namespace)::k"));
    ck_assert(span_is(signature.template_args, "<A<int>, (2<3)>"));
    static const char *const types[] = {"B<int, char>", "void (*)(int, int)", "int"};
    struct span type;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        ck_assert(signature_take_param(&signature.params, &type) && span_is(type, types[i]));
    ck_assert(!signature_take_param(&signature.params, &type));
}

static unsigned rank(const char *typed, const char *kernel) {
    struct signature left = signature_split(typed);
    struct signature right = signature_split(kernel);
    return signature_match(&left, &right);
}

TEST(whole_name_beats_one_that_only_fits, PLAIN) {
    ck_assert(rank("k", "k(int)") > rank("k", "ns::k(int)"));
    ck_assert(rank("k(int)", "k(int)") > rank("k(int)", "void k<int>(int)"));
    ck_assert(rank("k(int*)", "k(int*)") > rank("k(int*)", "k(int const*)"));
    ck_assert(rank("k", "k(int)") == rank("k", "void k<int>(int)"));
    ck_assert(rank("k(void)", "k()"));
}

/* The wrong one of these would run without an error. */
TEST(leading_const_prefers_no_overload_without_it, PLAIN) {
    ck_assert(rank("k(const int*)", "k(int const*)") > rank("k(const int*)", "k(int*)"));
    ck_assert(!rank("k<const int>", "void k<int>()"));
    ck_assert(rank("k<const int>", "void k<int const>()"));
}
