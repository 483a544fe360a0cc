/* The rules about a call that does not return. */
#include "tools/trace/hangs/hang_rules.h"

#include "tools/trace/launches/suspects.h"
#include "tools/trace/output/finding.h"
#include "tools/trace/state/handle_table.h"
#include "tools/trace/state/history.h"
#include "util/process/deadline.h"

static struct suspects running;

static struct finding_builder *open_for(enum rule rule, const struct call_site *site,
                                        struct occasion occasion) {
    site = site->frames[0] ? site : NULL;
    return occasion.pending ? finding_open_pending(rule, site, occasion.pending)
                            : finding_open_at(rule, site, 0);
}

static void describe_time(pid_t thread, struct occasion occasion, struct text *out) {
    int64_t tenths = occasion.blocked_for / (100 * MILLISECOND);
    if (occasion.pending)
        text_add(out, " had not returned in thread %d when the process ended", thread);
    else
        text_add(out, " has not returned in thread %d for %" PRId64 ".%" PRId64 " s", thread,
                 tenths / 10, tenths % 10);
}

static void describe_running(struct text *out) {
    text_add(out, "%sthese launches are not known to have finished:", out->length ? "\n" : "");
    describe_suspects(&running, true, out);
}

/* NCCL's and RCCL's kernels run until every rank has launched its own. */
static bool is_in_collective(void) {
    static struct facts facts;
    for (size_t i = 0; i < running.listed; i++) {
        const struct launch *launch = running.list[i].launch;
        if (handle_table_find(launch->queue->runtime,
                              (struct handle){launch->kind, launch->address}, &facts) &&
            (strstr(facts.name, "ncclDevKernel") || strstr(facts.name, "ncclKernel")))
            return true;
    }
    return false;
}

/* A query of a kernel or a variable loads it too. */
static enum step step_of(const struct thread_record *thread) {
    static const char *const words[] = {"Func",      "KernelGet", "KernelSet",
                                        "Occupancy", "GetSymbol", "GetGlobal"};
    for (size_t i = 0; thread->step == STEP_OTHER && i < COUNT_OF(words); i++)
        if (strstr(thread->outermost.callee->name, words[i]) &&
            !strstr(thread->outermost.callee->name, "Launch"))
            return STEP_LOAD;
    return thread->step;
}

static void describe_remedy_for_load(enum api api, struct text *out) {
    text_add(out, "load the kernels beforehand, with `fatrt warm` or with %s",
             api == API_HIP ? "HIP_ENABLE_DEFERRED_LOADING=0" : "CUDA_MODULE_LOADING=EAGER");
}

static void describe_load(const struct thread_record *thread, struct finding_builder *builder) {
    struct handle subject = thread->subject;
    const struct runtime *runtime = thread->runtime;
    if (thread->step != STEP_LOAD || (subject.kind != KIND_KERNEL && subject.kind != KIND_STUB)) {
        subject =
            (struct handle){thread->outermost.stub ? KIND_STUB : KIND_NONE, thread->outermost.stub};
        runtime = thread->outermost.runtime;
    }
    text_add(&builder->message, ": it is loading %s", subject.kind ? "" : "code");
    describe_handle(runtime, subject, &builder->message);
    text_add(&builder->message, ", and a load waits for every running kernel");
    text_add(&builder->cause, "if one of them waits for this code to run, neither can go on");
    describe_remedy_for_load(thread->outermost.callee->api, &builder->remedy);
}

static void describe_held(const struct held_launch *held, struct finding_builder *builder) {
    text_add(&builder->cause, "%s", builder->cause.length ? "\n" : "");
    describe_launch(held->launch, 4, &builder->cause);
    text_add(&builder->cause, " was loaded by ");
    describe_call_site(&held->load.site, &builder->cause);
    text_add(&builder->cause, "\nit cannot start until the work that was queued before that has "
                              "ended; if that work waits for it, neither can go on");
    if (!builder->remedy.length)
        describe_remedy_for_load(API_DRIVER, &builder->remedy);
}

#define REMEDY_AT_EXIT                                                                             \
    "stop the kernels that run for ever before main returns, or end the process with _exit"

static void explain_hang(const struct thread_record *thread, bool is_exiting,
                         struct finding_builder *builder) {
    enum step step = step_of(thread);
    if (is_exiting) {
        text_add(&builder->message, ": exit is waiting for the device");
        text_add(&builder->remedy, REMEDY_AT_EXIT);
    } else if (step == STEP_LOAD) {
        describe_load(thread, builder);
    } else {
        text_add(&builder->message, ": %s waits for every running kernel",
                 step == STEP_UNLOAD ? "an unload" : "a free");
        text_add(&builder->remedy, "put the call off until those kernels have ended%s",
                 step == STEP_FREE ? ", or use stream-ordered memory" : "");
    }
}

void hang_in_call(const struct thread_record *thread, const struct call_site *site, bool is_exiting,
                  const struct held_launch *held, struct occasion occasion) {
    suspects_find(thread->outermost.callee->api == API_HIP ? FATRT_BACKEND_HIP : FATRT_BACKEND_CUDA,
                  NULL, false, &running);
    enum rule rule = !running.total ? RULE_SLOW_CALL
                     : is_exiting || step_of(thread) != STEP_OTHER || (held && held->is_certain)
                         ? RULE_HANG
                     : is_in_collective() ? RULE_COLLECTIVE_WAIT
                                          : RULE_SLOW_KERNEL;
    struct finding_builder *builder = open_for(rule, site, occasion);
    if (!builder)
        return;
    text_add(&builder->message, "%s", builder->blame.call);
    describe_time(thread->id, occasion, &builder->message);
    if (held && held->is_certain)
        text_add(&builder->message,
                 ": a kernel's load waits for a running kernel of another stream");
    else if (rule == RULE_HANG)
        explain_hang(thread, is_exiting, builder);
    else if (rule == RULE_COLLECTIVE_WAIT)
        text_add(
            &builder->message,
            ": it waits for a collective operation, which ends only once every rank has joined it");
    else if (rule == RULE_SLOW_KERNEL)
        text_add(&builder->message, ": it waits for the GPU");
    if (held)
        describe_held(held, builder);
    if (running.total)
        describe_running(&builder->cause);
    else
        text_add(&builder->cause, "no launch that was seen is running%s",
                 step_of(thread) == STEP_LOAD ? "; the driver may be compiling PTX" : "");
    finding_close();
}

void hang_in_exit(pid_t id, struct occasion occasion) {
    static struct location location;
    struct call_site site;
    if (blocked_thread_site(id, &site))
        symbolize(site.frames[0], &location);
    suspects_find(tracker.drivers[FATRT_BACKEND_CUDA] ? FATRT_BACKEND_CUDA : FATRT_BACKEND_HIP,
                  NULL, false, &running);
    bool waits_for_device = running.total && site.frames[0] && location.owner == OWNER_VENDOR;
    struct finding_builder *builder =
        open_for(waits_for_device ? RULE_HANG : RULE_SLOW_CALL, &site, occasion);
    if (!builder)
        return;
    text_add(&builder->message, "exit");
    describe_time(id, occasion, &builder->message);
    if (waits_for_device) {
        text_add(&builder->message, ": it is waiting for the device, in %s", location.library);
        text_add(&builder->remedy, REMEDY_AT_EXIT);
    }
    if (running.total)
        describe_running(&builder->cause);
    finding_close();
}

/* A thread that is in a watched call has left its registers with it, and its Python frames. */
static bool find_site_of(pid_t id, struct call_site *site) {
    struct thread_record copy;
    LIST_EACH (struct thread_record, thread, &thread_table) {
        uint64_t sequence = thread_call(thread);
        thread_sample(thread, &copy);
        if (copy.id == id && sequence && thread_call_site(&copy, site) &&
            thread_call(thread) == sequence)
            return true;
    }
    return blocked_thread_site(id, site);
}

static void describe_waiters(const struct loader_waiters *waiters, struct text *out) {
    for (size_t i = 0; i < waiters->count; i++) {
        struct call_site site;
        text_add(out, "%sthread %d waits for that lock", i ? "\n" : "", waiters->ids[i]);
        if (find_site_of(waiters->ids[i], &site)) {
            text_add(out, ", in");
            describe_current_backtrace(&site, out);
        }
    }
}

void hang_in_loader(pid_t id, const void *file, const struct call_site *site,
                    const struct loader_waiters *waiters, struct occasion occasion) {
    struct loaded_object object;
    object_holding((uintptr_t)file, &object);
    struct finding_builder *builder =
        open_for(waiters->count ? RULE_HANG : RULE_SLOW_CALL, site, occasion);
    if (!builder)
        return;
    text_add(&builder->message, "a constructor or destructor of %s",
             file ? path_basename(object.path) : "a library");
    describe_time(id, occasion, &builder->message);
    if (waiters->count) {
        text_add(&builder->message,
                 ": it is asleep inside dlopen or dlclose, which hold the loader's lock");
        describe_waiters(waiters, &builder->cause);
        text_add(&builder->remedy, "do not wait for another thread in a library's constructor or "
                                   "destructor; do that in a function that the program calls");
    }
    finding_close();
}
