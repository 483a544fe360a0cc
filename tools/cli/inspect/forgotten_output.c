/* Detects `fatrt pack -o *.fatbin`, in which the shell makes the first input the output. */
#include "tools/cli/inspect/forgotten_output.h"

#include "tools/cli/common/command.h"
#include "tools/cli/common/output.h"
#include "tools/cli/common/tally.h"

#include <dirent.h>
#include <stdlib.h>

/* PREFIX*SUFFIX, as parts of one of the names. */
struct wildcard {
    const char *name;
    size_t prefix, suffix;
};

static void widen_to(struct wildcard *wildcard, const char *name) {
    size_t own = strlen(wildcard->name);
    size_t other = strlen(name);
    size_t prefix = 0;
    size_t suffix = 0;
    while (prefix < wildcard->prefix && name[prefix] == wildcard->name[prefix])
        prefix++;
    while (suffix < wildcard->suffix && suffix < other &&
           name[other - 1 - suffix] == wildcard->name[own - 1 - suffix])
        suffix++;
    *wildcard = (struct wildcard){wildcard->name, prefix, suffix};
}

static size_t count_matches(const char *directory, const struct wildcard *wildcard) {
    DIR *entries = opendir(directory);
    size_t count = 0;
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        struct wildcard widened = *wildcard;
        widen_to(&widened, entry->d_name);
        count += entry->d_name[0] != '.' && widened.prefix == wildcard->prefix &&
                 widened.suffix == wildcard->suffix;
    }
    if (entries)
        closedir(entries);
    return count;
}

/* Shells sort by their locale, which may ignore case. */
static bool is_one_wildcard(const char *output, char *const *inputs) {
    const char *name = path_basename(output);
    size_t directory_length = (size_t)(name - output);
    struct wildcard wildcard = {name, strlen(name), strlen(name)};
    size_t count = 1;
    for (; *inputs; inputs++, count++) {
        if (path_basename(*inputs) != *inputs + directory_length ||
            strncmp(*inputs, output, directory_length) != 0 ||
            (strcmp(output, *inputs) > 0 && strcasecmp(output, *inputs) > 0))
            return false;
        widen_to(&wildcard, path_basename(*inputs));
    }
    char *directory = strndup(output, directory_length);
    bool is_all = directory && count_matches(directory[0] ? directory : ".", &wildcard) == count;
    free(directory);
    return is_all;
}

struct contents {
    struct tally targets, kernels;
    unsigned compressions; /* a bit for each */
};

static void list_contents(const fatrt_file *file, struct contents *contents) {
    fatrt_reader *reader = NULL;
    const fatrt_image *image = NULL;
    fatrt_reader_open(file, &reader);
    for (size_t i = 0, count = 0; (image = fatrt_file_image(file, i)); i++) {
        if (image->kind == FATRT_IMAGE_HOST)
            continue;
        tally_add_image(&contents->targets, image, i);
        contents->compressions |= 1U << image->compression;
        fatrt_reader_symbols(reader, i, &count);
        while (count--)
            tally_find(&contents->kernels, fatrt_reader_symbol(reader, count)->name);
    }
    fatrt_reader_close(reader);
}

/* How many of the old names are not among the new. It adds them there. */
static size_t count_lost(const struct tally *old, struct tally *new) {
    size_t before = tally_count(new);
    for (size_t i = 0; i < tally_count(old); i++)
        tally_find(new, tally_row(old, i)->name);
    return tally_count(new) - before;
}

/* An earlier build has no target that the new one lacks, and has some of its kernels. With a single
 * input, a differently compressed copy of that input would match too, so the compression must also
 * be the same. */
static bool is_earlier_build(const char *output, struct span packed, bool has_one_input) {
    fatrt_file *files[2] = {0};
    struct contents contents[2] = {0};
    struct contents *old = &contents[0];
    struct contents *new = &contents[1];
    fatrt_file_open(output, 0, &files[0]);
    fatrt_file_open_memory(packed.data, packed.size, 0, &files[1]);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        list_contents(files[i], &contents[i]);
    size_t kernels = tally_count(&old->kernels);
    bool is_earlier =
        count_lost(&old->targets, &new->targets) == 0 &&
        (!kernels || count_lost(&old->kernels, &new->kernels) < kernels) &&
        (!has_one_input || !old->compressions || old->compressions == new->compressions);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        fatrt_file_close(files[i]);
        tally_free(&contents[i].targets);
        tally_free(&contents[i].kernels);
    }
    return is_earlier;
}

bool forgotten_output_check(const char *output, char *const *inputs, struct span packed) {
    return output_is_special(output) || !is_one_wildcard(output, inputs) ||
           is_earlier_build(output, packed, !inputs[1]) ||
           print_error("%s holds code that would be lost, and looks like the first match of a "
                       "wildcard; put the output's name after -o, or remove that file",
                       output);
}
