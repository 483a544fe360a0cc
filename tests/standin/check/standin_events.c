/* Tests the stand-in's events, since a fault in them shows only rarely through HIP. */
#include "tests/support/test.h"

#include <fcntl.h>
#include <linux/kfd_ioctl.h>
#include <sys/ioctl.h>

/* Passes in the event's age as this waiter last saw it, and gets the new one. */
static bool has_fired(int driver, uint32_t event, uint64_t *age) {
    struct kfd_event_data entry = {.event_id = event};
    struct kfd_ioctl_wait_events_args wait = {.events_ptr = (uintptr_t)&entry, .num_events = 1};
    memcpy(&entry, age, sizeof *age);
    ck_assert_int_eq(ioctl(driver, AMDKFD_IOC_WAIT_EVENTS, &wait), 0);
    memcpy(age, &entry, sizeof *age);
    return wait.wait_result == KFD_IOC_WAIT_RESULT_COMPLETE;
}

/* Without this, HIP 6.3 now and then hangs when it destroys a queue, as it does at exit. */
TEST(event_wakes_a_waiter_that_comes_after_another, REAL_HIP) {
    struct kfd_ioctl_get_version_args version = {0};
    struct kfd_ioctl_create_event_args event = {.event_type = KFD_IOC_EVENT_SIGNAL,
                                                .auto_reset = 1};
    uint64_t ages[] = {1, 1};
    RAW(cuInit(0));
    int driver = open("/dev/kfd", O_RDWR);
    ck_assert_int_eq(ioctl(driver, AMDKFD_IOC_GET_VERSION, &version), 0);
    ck_assert_uint_ge(version.minor_version, 14); /* ROCr passes no ages to an older one */
    ck_assert_int_eq(ioctl(driver, AMDKFD_IOC_CREATE_EVENT, &event), 0);
    struct kfd_ioctl_set_event_args set = {.event_id = event.event_id};
    ck_assert_int_eq(ioctl(driver, AMDKFD_IOC_SET_EVENT, &set), 0);
    for (size_t i = 0; i < COUNT_OF(ages); i++) {
        ck_assert(has_fired(driver, event.event_id, &ages[i]));
        ck_assert(!has_fired(driver, event.event_id, &ages[i]));
    }
}
