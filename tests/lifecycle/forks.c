/* Forks that meet other threads, and the program's own fork handlers. */
#include "tests/programs/plugin.h"
#include "tests/support/task.h"

#include <link.h>
#include <unistd.h>

static fatrt_status first_use(void) {
    fatrt_context context;
    return fatrt_context_primary(FATRT_BACKEND_DEFAULT, 0, &context);
}

static void print_first_use(int unused) {
    (void)unused;
    fake->before_call = abort; /* a real driver's locks are held */
    printf("%s: ", fatrt_status_name(first_use()));
    printf("%s", fatrt_error_message());
    OK(fatrt_start(FATRT_BACKEND_HOST));
}

TEST(child_of_a_fork_during_the_first_use_does_not_enter_the_driver, ANY_FAKE) {
    struct task starter;
    ck_assert(task_run_to_driver_call(&starter, first_use, 1));
    const struct outcome *outcome = in_child(print_first_use, 0);
    SHOWS(0, "FATRT_ERROR_FORKED", outcome);
    SHOWS(0, "while another thread was starting", outcome);
    OK(task_finish(&starter));
}

static int pause_in_loader(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)object;
    (void)size;
    (void)unused;
    task_pause();
    return 1;
}

static fatrt_status hold_loader_s_list(void) {
    dl_iterate_phdr(pause_in_loader, NULL);
    return FATRT_OK;
}

static void do_nothing(int unused) {
    (void)unused;
}

/* A sanitizer walks that list at exit itself. */
TEST_EACH(child_exits_though_a_thread_held_the_loader_s_list, UNSANITIZED(HOST), 2) {
    struct task walker;
    kernels_module();
    if (_i)
        ck_assert(dlopen(built("tests/plugin_static_100.so"), RTLD_NOW));
    ck_assert(task_run_to_pause(&walker, hold_loader_s_list));
    ENDS(in_child(do_nothing, 0), 0, "");
    task_finish(&walker);
}

/* Handlers that are installed before the plugin's copy run inside that copy's handlers. */
static const struct plugin *plugin;
static void *plugin_handle;

static void open_plugin(void) {
    plugin_handle = dlopen(built("tests/plugin_shared_100.so"), RTLD_NOW);
    const struct plugin *(*calls)(void) = dlsym(plugin_handle, "plugin_calls");
    plugin = calls();
    plugin->run(0, 0);
}

static int launched;

static void launch_in_handler(void) {
    launched += plugin->run(1, 0);
}

TEST(program_s_fork_handlers_may_call_in_the_parent, HOST) {
    pthread_atfork(launch_in_handler, launch_in_handler, NULL);
    open_plugin();
    ENDS(in_child(do_nothing, 0), 0, "");
    ck_assert_int_eq(launched, 202);
}

static fatrt_status (*start_shared)(fatrt_backend backend);
static fatrt_status status_in_child;

static void start_in_child_handler(void) {
    status_in_child = start_shared(FATRT_BACKEND_DEFAULT);
    plugin->free_buffer((fatrt_buffer){1});
}

static void print_status(int unused) {
    (void)unused;
    printf("%s", fatrt_status_name(status_in_child));
}

TEST(program_s_handler_in_the_child_finds_the_fork_known, ANY_BACKEND) {
    pthread_atfork(NULL, NULL, start_in_child_handler);
    open_plugin();
    start_shared = dlsym(plugin_handle, "fatrt_start");
    ENDS(in_child(print_status, 0), 0, "FATRT_ERROR_FORKED");
}

static struct task caller;

static fatrt_status pause_and_launch(void) {
    task_pause();
    return plugin->run(1, 0) == 101 ? FATRT_OK : FATRT_ERROR_DRIVER;
}

static void wait_for_caller(void) {
    OK(task_finish(&caller));
}

/* As one does that takes a lock which a thread holds around its calls. */
TEST(program_s_fork_handler_may_wait_for_a_thread_that_calls, HOST) {
    pthread_atfork(wait_for_caller, NULL, NULL);
    open_plugin();
    ck_assert(task_run_to_pause(&caller, pause_and_launch));
    ENDS(in_child(do_nothing, 0), 0, "");
}

static fatrt_status close_plugin(void) {
    return dlclose(plugin_handle) ? FATRT_ERROR_IO : FATRT_OK;
}

/* The copy is in the middle of its teardown, and the child's exit runs its destructors again. */
TEST(child_of_a_fork_during_dlclose_exits, UNSANITIZED(HOST)) {
    struct task closer;
    plugin_handle = dlopen(built("tests/plugin_static_100.so"), RTLD_NOW);
    const struct plugin *(*calls)(void) = dlsym(plugin_handle, "plugin_calls");
    calls()->run(0, 0);
    calls()->add_calling_hook(task_pause);
    ck_assert(task_run_to_pause(&closer, close_plugin));
    ENDS(in_child(do_nothing, 0), 0, "");
    OK(task_finish(&closer));
}

static fatrt_status open_paused_plugin(void) {
    plugin_handle = dlopen(built("tests/plugin_static_100.so"), RTLD_NOW);
    return plugin_handle ? FATRT_OK : FATRT_ERROR_IO;
}

static bool pauses_in_atfork;

#if UNSANITIZED(1)
/* The test program exports this, so a plugin's pthread_atfork comes here. */
typedef int register_atfork_fn(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                               void *object);
EXPORTED register_atfork_fn __register_atfork;

int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *object) {
    register_atfork_fn *next = dlsym(RTLD_NEXT, "__register_atfork");
    if (pauses_in_atfork)
        task_pause();
    return next(prepare, parent, child, object);
}
#endif

TEST(child_of_a_fork_during_a_copy_s_set_up_exits, UNSANITIZED(HOST)) {
    struct task opener;
    pauses_in_atfork = true;
    ck_assert(task_run_to_pause(&opener, open_paused_plugin));
    ENDS(in_child(do_nothing, 0), 0, "");
    OK(task_finish(&opener));
}
