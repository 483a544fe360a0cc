/* A stand-in for AMD's kernel driver and one gfx90a, preloaded under the real HIP and ROCr.
 *
 *     preload.c   makes /dev/kfd, the render node and the topology appear in this process
 *     driver.c    answers the driver's ioctls
 *     memory.c    the GPU's address space
 *     events.c    the events on which the runtime sleeps
 *     queues.c    the thread that plays the GPU, and its AQL packets
 *     copies.c    the copy engine's packets
 *     wave.h      the interpreter of kernels */
#ifndef STANDIN_H
#define STANDIN_H

#include <linux/kfd_ioctl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GPU_ID 4660                /* as in topology/nodes/1/gpu_id */
#define GPU_MEMORY (4ULL << 30)    /* as in topology/nodes/1/mem_banks/0/properties */
#define SHARED_WINDOW (1ULL << 48) /* where flat addresses reach a block's shared memory */
#define PRIVATE_WINDOW (2ULL << 48)
#define DOORBELL_BYTES 8192      /* at the start of the backing file */
#define COUNTER_KILOHERTZ 100000 /* of the clock that kernels read */
#define STOP_STATUS 99
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* What came of giving a queue or a kernel its turn. */
enum progress {
    WAITING,
    WORKING,
    FINISHED,
    TRAPPED,
    FAULTED
};

/* Ends the process with STOP_STATUS, for anything that the stand-in cannot do faithfully. */
_Noreturn void stop(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *zeroed(size_t size);
uint64_t nanoseconds(void);

/* These and the other functions that take an ioctl's arguments return 0 or an errno. */
int driver_open(void);
bool driver_owns(int descriptor);
int driver_ioctl(unsigned long request, void *arguments);

int memory_open(void);
int memory_allocate(struct kfd_ioctl_alloc_memory_of_gpu_args *);
int memory_free(uint64_t handle);
int memory_set_mapped(uint64_t handle, bool mapped);
int memory_share(struct kfd_ioctl_svm_args *);
uint64_t memory_available(void);
void *memory_of_handle(uint64_t handle);
/* Gives the host's address for a range of the GPU's, and keeps it valid until memory_leave. If the
 * GPU cannot reach the range, it reports a fault to the runtime and gives null. */
void *memory_enter(uint64_t address, size_t size);
void memory_leave(void);
bool memory_read(uint64_t address, void *to, size_t size);
bool memory_write(uint64_t address, const void *from, size_t size);

int event_create(struct kfd_ioctl_create_event_args *);
int event_destroy(uint32_t id);
int event_set(uint32_t id, bool signalled);
int events_wait(struct kfd_ioctl_wait_events_args *);
void events_interrupt(void);
void events_report_fault(uint64_t address);

int queue_create(struct kfd_ioctl_create_queue_args *);
int queue_update(const struct kfd_ioctl_update_queue_args *);
int queue_destroy(uint32_t id);

/* Runs the copy engine's packet at `*position`, a count of bytes, and steps past it. */
enum progress copies_step(uint64_t ring, uint32_t ring_size, uint64_t *position);

#endif
