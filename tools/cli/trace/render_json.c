/* Prints the model of the logs as JSON: the report, and the timeline. */
#include "tools/cli/trace/render.h"

#include "tools/cli/common/json.h"
#include "tools/cli/common/output.h"
#include "tools/cli/common/string_list.h"

static void put_lines(struct json *json, const char *key, const char *text) {
    struct string_list lines = {0};
    json_open(json, key, '[');
    for (struct span rest = span_of_string(text); rest.size;)
        json_string(json, NULL, string_list_add_span(&lines, span_cut(&rest, '\n')));
    json_close(json, ']');
    string_list_free(&lines);
}

static void put_fields(struct json *json, const struct remark *remark) {
    for (enum finding_field field = 0; field < FINDING_PLACES; field++)
        (field < FINDING_BACKTRACE ? json_string : put_lines)(json, finding_field_names[field],
                                                              remark->fields[field]);
    json_number(json, "count", remark->count);
}

static void put_identity(struct json *json, const struct process *process) {
    json_number(json, "pid", process->pid);
    json_string(json, "host", process->host);
    if (process->rank[0])
        json_string(json, "rank", process->rank);
}

static void put_remarks(struct json *json, const struct logs *logs, bool notes) {
    LOGS_EACH (const struct remark, remark, logs->remarks) {
        if (remark->is_note != notes)
            continue;
        json_open(json, NULL, '{');
        put_fields(json, remark);
        json_number(json, "process", remark->at.process->index);
        put_identity(json, remark->at.process);
        json_number(json, "thread", remark->at.thread);
        json_number(json, "time_us", remark->at.time / 1000);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_process(struct json *json, const struct process *process) {
    json_open(json, NULL, '{');
    put_identity(json, process);
    json_number(json, "parent", process->parent);
    json_string(json, "command", process->command);
    json_string(json, "ending", process->ending ? process->ending : "unknown");
    json_number(json, "calls", process->calls);
    json_number(json, "launches", process->launches);
    json_bool(json, "log_is_full", process->log_is_full);
    json_close(json, '}');
}

static void put_load(struct json *json, const struct late_load *load) {
    json_string(json, "kernel", load->kernel);
    json_string(json, "library", load->library);
    json_number(json, "duration_us", load->duration / 1000);
    json_bool(json, "from_ptx", load->is_from_ptx);
}

void render_json(const struct logs *logs, const struct totals *totals) {
    struct json json = json_begin_report("findings");
    put_remarks(&json, logs, false);
    json_bool(&json, "clean", !totals->findings && !totals->blind);
    json_open(&json, "notes", '[');
    put_remarks(&json, logs, true);
    json_open(&json, "not_seen", '[');
    for (size_t i = 0; i < logs->blind_spots.count; i++)
        json_string(&json, NULL, logs->blind_spots.items[i]);
    json_close(&json, ']');
    json_open(&json, "late_loads", '[');
    LOGS_EACH (const struct late_load, load, logs->late_loads) {
        json_open(&json, NULL, '{');
        put_load(&json, load);
        json_number(&json, "process", load->at.process->index);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_open(&json, "processes", '[');
    LOGS_EACH (struct process *const, process, logs->processes)
        put_process(&json, *process);
    json_end_report(&json);
}

/* A pid may be reused, so a process is identified by its index in the logs. */
static void open_event(struct json *json, const char *name, const char *phase,
                       const struct moment *at, uint64_t start) {
    json_open(json, NULL, '{');
    json_string(json, "name", name);
    json_string(json, "ph", phase);
    json_number(json, "pid", at->process->index + 1);
    json_number(json, "tid", at->thread);
    json_thousandths(json, "ts", at->time - start);
}

static void close_event(struct json *json) {
    json_close(json, '}');
    json_close(json, '}');
}

static struct moment start_of(const struct late_load *load) {
    return (struct moment){load->at.process,
                           load->at.time > load->duration ? load->at.time - load->duration : 0,
                           load->at.thread};
}

static uint64_t earliest(const struct logs *logs) {
    uint64_t time = UINT64_MAX;
    LOGS_EACH (const struct logged_call, call, logs->calls)
        time = call->at.time < time ? call->at.time : time;
    LOGS_EACH (const struct remark, remark, logs->remarks)
        time = remark->at.time < time ? remark->at.time : time;
    LOGS_EACH (const struct late_load, load, logs->late_loads)
        time = start_of(load).time < time ? start_of(load).time : time;
    return time;
}

static void put_events(struct json *json, const struct logs *logs) {
    uint64_t start = earliest(logs);
    struct text label;
    LOGS_EACH (struct process *const, process, logs->processes) {
        open_event(json, "process_name", "M", &(struct moment){*process, start, 0}, start);
        json_open(json, "args", '{');
        process_label(logs, *process, &label);
        text_add(&label, ": %s%s", (*process)->command,
                 (*process)->log_is_full ? " (only its first calls)" : "");
        json_string(json, "name", label.chars);
        close_event(json);
    }
    LOGS_EACH (const struct logged_call, call, logs->calls) {
        open_event(json, call->name, "X", &call->at, start);
        json_thousandths(json, "dur", call->duration);
        json_open(json, "args", '{');
        json_string(json, "subject", call->subject);
        json_number(json, "result", call->code);
        close_event(json);
    }
    LOGS_EACH (const struct late_load, load, logs->late_loads) {
        struct moment began = start_of(load);
        open_event(json, "late load", "X", &began, start);
        json_thousandths(json, "dur", load->duration);
        json_open(json, "args", '{');
        put_load(json, load);
        close_event(json);
    }
    LOGS_EACH (const struct remark, remark, logs->remarks) {
        open_event(json, remark->fields[FINDING_RULE], "i", &remark->at, start);
        json_string(json, "s", remark->is_note ? "t" : "p");
        json_open(json, "args", '{');
        put_fields(json, remark);
        close_event(json);
    }
}

bool render_timeline(const char *path, const struct logs *logs) {
    struct output output = {0};
    bool written = output_open(&output, path);
    if (written) {
        struct json json = {output.file, false};
        fputc('{', output.file);
        json_open(&json, "traceEvents", '[');
        put_events(&json, logs);
        json_end_report(&json);
    }
    written = written && output_close(&output) && output_commit(&output);
    output_discard(&output);
    return written;
}
