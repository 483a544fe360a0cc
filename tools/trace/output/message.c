/* Prints messages on standard error, and has the output lock. */
#include "tools/trace/output/message.h"

#include "tools/trace/output/printer_client.h"
#include "tools/trace/state/session.h"
#include "util/process/deadline.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_flag locked = ATOMIC_FLAG_INIT;
static PER_THREAD unsigned depth;
static PER_THREAD int cancel_state;
static struct page page;

/* The time that the lock's holder spends waiting for the printer does not count. */
static int64_t hasty_deadline(int64_t start) {
    int64_t answered = printer_deadline();
    return (answered > start ? answered : start) + 1000 * MILLISECOND;
}

void output_lock(void) {
    if (depth++)
        return;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int64_t start = session_in_haste ? clock_now() : 0;
    for (unsigned pauses = 0;
         atomic_flag_test_and_set(&locked) &&
         pause_before(session_in_haste ? hasty_deadline(start) : INT64_MAX, &pauses);) {
    }
}

void output_unlock(void) {
    if (depth == 1) {
        atomic_flag_clear(&locked);
        pthread_setcancelstate(cancel_state, NULL);
    }
    depth--;
}

const char *process_rank(void) {
    static const char *const variables[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                            "SLURM_PROCID"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        if (value && value[0])
            return value;
    }
    return "";
}

struct page *message_begin(void) {
    static struct text label;
    text_clear(&label);
    text_add(&label, "fatrt trace (");
    describe_process((uint64_t)getpid(), process_rank(), &label);
    text_add(&label, "): ");
    page.length = 0;
    page_put_string(&page, label.chars);
    return &page;
}

void message_print(const struct page *text) {
    page_write(STDERR_FILENO, text);
}

void message_warn(const char *format, ...) {
    static struct text warning;
    va_list args;
    va_start(args, format);
    output_lock();
    text_clear(&warning);
    text_add_va(&warning, format, args);
    struct page *message = message_begin();
    page_put_string(message, warning.chars);
    page_put_string(message, "\n");
    message_print(message);
    output_unlock();
    va_end(args);
}
