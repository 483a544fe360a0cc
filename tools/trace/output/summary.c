/* Writes a process's summary when it ends: its totals, and what could not be seen. */
#include "tools/trace/output/summary.h"

#include "tools/trace/hangs/watchdog.h"
#include "tools/trace/launches/late_loads.h"
#include "tools/trace/launches/launch_queue.h"
#include "tools/trace/output/finding.h"
#include "tools/trace/rules/rules.h"
#include "tools/trace/state/history.h"
#include "tools/trace/state/session.h"
#include "tools/trace/symbolize/python/stack.h"

static struct text blind_spots; /* as the summary's lines */
static bool ended;

void summary_add_blind_spot(const char *format, ...) {
    static struct text spot;
    va_list args;
    if (!session_started)
        session_start();
    va_start(args, format);
    output_lock();
    text_clear(&spot);
    text_add_va(&spot, format, args);
    if (!strstr(blind_spots.chars, spot.chars) && blind_spots.length < TEXT_CAPACITY - 1) {
        text_add(&blind_spots, "  not seen: %s\n", spot.chars);
        event_log_write("blind", (const char *[]){spot.chars}, 1);
    }
    output_unlock();
    va_end(args);
}

void summary_add_unwatched(const char *text) {
    summary_add_blind_spot("%s", text);
    output_lock();
    event_log_write(RECORD_UNWATCHED, &text, 1);
    output_unlock();
}

static void write_summary(const char *ending) {
    static struct text text, repeats;
    if (session_used_gpu && !tracker.drivers[FATRT_BACKEND_CUDA] &&
        !tracker.drivers[FATRT_BACKEND_HIP] && !blind_spots.length)
        summary_add_blind_spot("any work on a GPU: no driver was started");
    if (findings_count() && python_stack_gap())
        summary_add_blind_spot("%s", python_stack_gap());
    rules_note_library_times();
    struct totals totals = {.findings = findings_count(),
                            .calls = history_call_count(),
                            .launches = launch_queue_total(),
                            .blind = blind_spots.length > 0};
    late_loads_total(&totals);
    watchdog_stop();
    struct number_text calls = number_text(totals.calls);
    struct number_text launches = number_text(totals.launches);
    text_clear(&repeats);
    findings_total(&repeats);
    event_log_write("end", (const char *[]){ending, calls.chars, launches.chars}, 3);
    if (event_log_is_collected() || !(session_used_gpu || totals.findings || totals.blind))
        return;
    text_clear(&text);
    describe_totals(&totals, &text);
    describe_late_loads(&totals, &text);
    struct page *message = message_begin();
    page_put_string(message, text.chars);
    page_put_string(message, "\n");
    page_put_string(message, repeats.chars);
    page_put_string(message, blind_spots.chars);
    message_print(message);
}

void summary_end(const char *ending) {
    output_lock();
    if (!ended && event_log_has_begun())
        write_summary(ending);
    ended = true;
    output_unlock();
}

void summary_clear(void) {
    text_clear(&blind_spots);
    ended = false;
}
