/* Prints the summary's lines about late loads, and about ranks that wait for others. */
#include "tools/cli/common/display.h"
#include "tools/cli/trace/long_names.h"
#include "tools/cli/trace/render.h"

enum {
    MAX_NAME = 120,
    MAX_RANKS = 16
};

static void render_load(FILE *out, const struct late_load *load) {
    char name[MAX_NAME + 1];
    enum demangled demangled = demangle_long(load->kernel, name, sizeof name);
    fputs(load->kernel[0] ? "kernel " : "a module", out);
    display_name(out, demangled == DEMANGLED_NOT ? load->kernel : name);
    fprintf(out, "%s%s", demangled == DEMANGLED_START ? "..." : "", load->library[0] ? " of " : "");
    display_name(out, load->library);
    fprintf(out, ", %.1f ms%s", (double)load->duration / 1e6,
            load->is_from_ptx ? ", compiled from PTX" : "");
}

void render_longest_load(FILE *out, const struct logs *logs) {
    const struct late_load *longest = NULL;
    LOGS_EACH (const struct late_load, load, logs->late_loads)
        longest = !longest || load->duration > longest->duration ? load : longest;
    if (longest) {
        fputs(" (the longest: ", out);
        render_load(out, longest);
        fputc(')', out);
    }
}

void render_late_loads(FILE *out, const struct logs *logs) {
    struct text label;
    LOGS_EACH (const struct late_load, load, logs->late_loads) {
        fputs("  late load: ", out);
        render_load(out, load);
        if (logs_process_count(logs) > 1) {
            fputs(", in ", out);
            display_name(out, process_label(logs, load->at.process, &label));
        }
        fputc('\n', out);
    }
}

static bool is_waiting(const struct process *process) {
    return process->blocked_in && strcmp(process->blocked_in, COLLECTIVE_RULE) == 0;
}

/* A rank's helpers, such as its data loaders, have its variables but launch nothing. */
static bool stands_for_its_rank(const struct logs *logs, const struct process *process) {
    LOGS_EACH (struct process *const, other, logs->processes)
        if (strcmp((*other)->rank, process->rank) == 0 && *other != process &&
            (is_waiting(*other) || ((*other)->pid == process->parent && !is_waiting(process))))
            return false;
    return process->rank[0];
}

static void render_absent_rank(FILE *out, const struct process *process) {
    fputs("    rank ", out);
    display_name(out, process->rank);
    if (process->blocked_in) {
        fputs(" is blocked elsewhere: ", out);
        display_name(out, process->blocked_in);
    } else if (process->ending) {
        fputs(" was in no GPU call, and ended with ", out);
        display_name(out, process->ending);
    } else {
        fputs(" was in no GPU call", out);
    }
    fputc('\n', out);
}

void render_waiting_ranks(FILE *out, const struct logs *logs) {
    size_t waiting = 0;
    size_t absent = 0;
    LOGS_EACH (struct process *const, process, logs->processes)
        if (is_waiting(*process) && (*process)->rank[0] && waiting++ < MAX_RANKS) {
            fputs(waiting == 1 ? "  waiting in a collective operation: rank " : ", ", out);
            display_name(out, (*process)->rank);
        }
    if (!waiting)
        return;
    fprintf(out, "%s\n", waiting > MAX_RANKS ? " and more" : "");
    LOGS_EACH (struct process *const, process, logs->processes)
        if (!is_waiting(*process) && stands_for_its_rank(logs, *process) && absent++ < MAX_RANKS) {
            fputs(absent == 1 ? "  they wait for:\n" : "", out);
            render_absent_rank(out, *process);
        }
    if (!absent)
        fputs("  every rank in these logs is waiting: another is not in them, or they have made "
              "different calls\n",
              out);
}
