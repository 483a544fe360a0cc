/* Links the inputs of `fatrt embed` for each target that they have in common. */
#include "tools/cli/embed/link_targets.h"

#include "fatbin/format/nvidia/container.h"
#include "tools/cli/common/command.h"
#include "tools/cli/embed/link_plan.h"
#include "tools/cli/repl/toolkit.h"
#include "tools/demangle/demangle.h"

#include <limits.h>
#include <stdlib.h>

enum {
    NAME_SIZE = 512
};

struct linking {
    const struct link_units *units;
    struct linker linker;            /* opened when it is first needed */
    const struct link_input **slots; /* one for each unit */
    struct link_job job;
    struct blob *out;
};

static void add_name(const char *mangled, struct text *out) {
    char name[NAME_SIZE];
    enum demangled result = demangle(mangled, name, sizeof name);
    text_add(out, "%.*s%s", NAME_SIZE, result == DEMANGLED_NOT ? mangled : name,
             result == DEMANGLED_START ? "..." : "");
}

/* The toolkit's comes first, since it must be no older than the compiler of the inputs. */
static bool open_linker(struct linker *linker) {
    struct string_list strings = {0};
    struct text why;
    text_clear(&why);
    bool is_open = linker->library || nvjitlink_open(toolkit_find_nvjitlink(&strings), INT_MAX,
                                                     linker, &why) == START_OK;
    string_list_free(&strings);
    return is_open || print_error("the inputs need a device link, which takes nvJitLink, and %s.\n"
                                  "Set CUDA_HOME to a toolkit that has it, or link them with nvcc "
                                  "-dlink -cubin.",
                                  why.chars);
}

static const struct link_input *best_of_part(const struct link_units *units, size_t part,
                                             const struct target *target) {
    const struct link_input *best = NULL;
    const struct link_unit *unit = NULL;
    for (size_t i = part; (unit = link_unit_at(units, i)); i++)
        for (size_t k = 0; unit->part == part && unit_image_at(unit, k); k++) {
            const struct link_input *input = &unit_image_at(unit, k)->input;
            if (link_accepts(&input->image, target) &&
                (!best || link_prefers(&input->image, &best->image)))
                best = input;
        }
    return best;
}

/* Sets up the job. Returns a unit that has no build for the target, or null. */
static const struct link_unit *choose_inputs(struct linking *linking, const struct target *target) {
    const struct link_unit *unit = NULL;
    struct link_job *job = &linking->job;
    *job = (struct link_job){.inputs = linking->slots, .target = *target, .add_name = add_name};
    for (size_t i = 0; (unit = link_unit_at(linking->units, i)); i++)
        if (unit->is_used && unit->part == i &&
            !(linking->slots[job->count++] = best_of_part(linking->units, i, target)))
            break;
    return unit;
}

/* Each line has a newline before it. print_error keeps newlines only if its format has one. */
static const char *lines_of(const struct text *text) {
    return text->chars + (text->length > 0);
}

static bool fail_link(const struct linking *linking, struct text *why) {
    const char *executable = linking->units->executable;
    if (executable)
        text_add(why,
                 "\n%s is not relocatable, so no link can use its cubins; compile it with "
                 "-rdc=true.",
                 executable);
    return print_error("cannot link for %s.\n%s", target_name(&linking->job.target).chars,
                       lines_of(why));
}

static bool run_job(struct linking *linking) {
    const struct link_job *job = &linking->job;
    struct link_result result = {0};
    struct text why;
    text_clear(&why);
    if (job->count == 1 && !link_check_alone(job->inputs[0], add_name, &why))
        return fail_link(linking, &why);
    if (!open_linker(&linking->linker))
        return false;
    bool is_linked = link_run(&linking->linker, job, &result, &why) || fail_link(linking, &why);
    is_linked = is_linked && (container_add_file(linking->out, blob_span(&result.code), &why) ||
                              print_error("what nvJitLink made is unusable: %s", why.chars));
    blob_free(&result.code);
    return is_linked;
}

static int compare_targets(const void *left, const void *right) {
    const struct target *first = left;
    const struct target *second = right;
    return first->number != second->number ? (first->number > second->number ? 1 : -1)
                                           : first->suffix - second->suffix;
}

static void add_target(struct blob *targets, const struct target *target) {
    const struct target *known = NULL;
    for (size_t i = 0; (known = blob_item(targets, i, sizeof *known)); i++)
        if (target_equals(known, target))
            return;
    blob_append(targets, SPAN_OF(target));
}

/* A target that only a library has is dropped in silence. */
static void find_common_targets(struct linking *linking, struct blob *common) {
    const struct link_unit *unit = NULL;
    struct blob dropped = {0};
    for (size_t i = 0; (unit = link_unit_at(linking->units, i)); i++)
        for (size_t k = 0; unit->is_used && unit_image_at(unit, k); k++) {
            const struct target *target = &unit_image_at(unit, k)->input.image.target;
            if (!choose_inputs(linking, target))
                add_target(common, target);
            else if (!unit->is_member && unit_has_kernel(unit))
                add_target(&dropped, target);
        }
    const struct target *target = NULL;
    for (size_t i = 0; common->size && (target = blob_item(&dropped, i, sizeof *target)); i++) {
        unit = choose_inputs(linking, target);
        if (unit)
            print_warning("nothing is linked for %s, since %s has no code for it",
                          target_name(target).chars, unit->name);
    }
    blob_free(&dropped);
}

static void add_images_of(const struct link_unit *unit, struct text *out) {
    text_add(out, "\n%s has ", unit->name);
    for (size_t i = 0; unit_image_at(unit, i); i++) {
        text_add(out, "%s", i ? ", " : "");
        image_name(&unit_image_at(unit, i)->input.image, out);
    }
    text_add(out, ".");
}

static bool fail_no_target(const struct link_units *units) {
    const struct link_unit *unit = NULL;
    struct text has;
    text_clear(&has);
    for (size_t i = 0; (unit = link_unit_at(units, i)); i++)
        if (unit->is_used)
            add_images_of(unit, &has);
    return print_error("the inputs need a device link, and have no target in common.\n%s",
                       lines_of(&has));
}

static bool link_for(struct linking *linking, const struct target *target) {
    const struct link_unit *lacking = choose_inputs(linking, target);
    struct text has;
    text_clear(&has);
    if (!lacking)
        return run_job(linking);
    add_images_of(lacking, &has);
    return print_error("cannot link for %s.\n%s", target_name(target).chars, lines_of(&has));
}

/* Only LTO-IR links to PTX, which later GPUs can run. */
static bool add_ptx(struct linking *linking, bool has_chosen_targets) {
    struct link_job *job = &linking->job;
    if (link_count_of_kind(job, IMAGE_PTX) == job->count && !has_chosen_targets)
        print_warning("linked PTX becomes a cubin, which GPUs after the family of %s do not run; "
                      "name the targets with --link-for",
                      target_name(&job->target).chars);
    job->product = LINK_PTX;
    return link_count_of_kind(job, IMAGE_LTOIR) < job->count || run_job(linking);
}

static bool link_all(struct linking *linking, struct blob *targets, bool are_chosen) {
    size_t count = targets->size / sizeof(struct target);
    if (targets->failed)
        return print_error("out of memory");
    if (count == 0)
        return fail_no_target(linking->units);
    qsort(targets->data, count, sizeof(struct target), compare_targets);
    for (size_t i = 0; i < count; i++)
        if (!link_for(linking, blob_item(targets, i, sizeof(struct target))))
            return false;
    return add_ptx(linking, are_chosen);
}

bool link_targets(const struct link_units *units, const struct blob *wanted, struct blob *out) {
    size_t count = units->list.size / sizeof(struct link_unit);
    struct linking linking = {
        .units = units, .slots = calloc(count, sizeof(struct link_input *)), .out = out};
    struct blob targets = {0};
    const struct target *target = NULL;
    if (!linking.slots)
        return print_error("out of memory");
    for (size_t i = 0; (target = blob_item(wanted, i, sizeof *target)); i++)
        add_target(&targets, target);
    if (!wanted->size)
        find_common_targets(&linking, &targets);
    bool is_linked = link_all(&linking, &targets, wanted->size);
    blob_free(&targets);
    free((void *)linking.slots);
    return is_linked;
}
