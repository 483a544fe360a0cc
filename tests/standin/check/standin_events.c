/* Tests the stand-in's events, since a fault in them shows only rarely through HIP. */
#include "tests/support/test.h"

#include <fcntl.h>
#include <linux/kfd_ioctl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <unistd.h>

static int driver;

static void open_driver(void) {
    RAW(cuInit(0));
    driver = open("/dev/kfd", O_RDWR);
}

static uint32_t new_signalled_event(void) {
    struct kfd_ioctl_create_event_args event = {.event_type = KFD_IOC_EVENT_SIGNAL,
                                                .auto_reset = 1};
    ck_assert_int_eq(ioctl(driver, AMDKFD_IOC_CREATE_EVENT, &event), 0);
    struct kfd_ioctl_set_event_args set = {.event_id = event.event_id};
    ck_assert_int_eq(ioctl(driver, AMDKFD_IOC_SET_EVENT, &set), 0);
    return event.event_id;
}

static bool any_fires(struct kfd_event_data *entries, uint32_t count, uint32_t milliseconds) {
    struct kfd_ioctl_wait_events_args wait = {
        .events_ptr = (uintptr_t)entries, .num_events = count, .timeout = milliseconds};
    return ioctl(driver, AMDKFD_IOC_WAIT_EVENTS, &wait) == 0 &&
           wait.wait_result == KFD_IOC_WAIT_RESULT_COMPLETE;
}

/* Without this, HIP 6.3 now and then hangs when it destroys a queue, as it does at exit. */
TEST(event_wakes_a_waiter_that_comes_after_another, REAL_HIP) {
    struct kfd_ioctl_get_version_args version = {0};
    const uint64_t first_age = 1;
    open_driver();
    ck_assert_int_eq(ioctl(driver, AMDKFD_IOC_GET_VERSION, &version), 0);
    ck_assert_uint_ge(version.minor_version, 14); /* ROCr passes no ages to an older one */
    uint32_t event = new_signalled_event();
    for (int waiter = 0; waiter < 2; waiter++) {
        struct kfd_event_data entry = {.event_id = event};
        memcpy(&entry, &first_age, sizeof first_age);
        ck_assert(any_fires(&entry, 1, 0));
        ck_assert(!any_fires(&entry, 1, 0));
    }
}

static atomic_bool handler_started, handler_ended;

static void *act_as_event_thread(void *entries) {
    while (any_fires(entries, 2, UINT32_MAX)) {
        handler_started = true;
        usleep(20000);
        handler_ended = true;
    }
    return NULL;
}

TEST(queue_is_destroyed_only_after_a_running_handler, REAL_HIP) {
    static struct kfd_event_data entries[2];
    pthread_t thread;
    open_driver();
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        entries[i].event_id = new_signalled_event();
    ck_assert_int_eq(pthread_create(&thread, NULL, act_as_event_thread, entries), 0);
    while (!handler_started)
        usleep(100);
    ioctl(driver, AMDKFD_IOC_DESTROY_QUEUE,
          &(struct kfd_ioctl_destroy_queue_args){.queue_id = UINT32_MAX});
    ck_assert(handler_ended);
}
