/* Emulates AMD's kernel driver and one gfx90a GPU, as a preload under the real HIP and ROCr.
 *
 *     preload.c   makes /dev/kfd, the render node and the topology appear in this process
 *     driver.c    answers the driver's ioctls
 *     memory.c    keeps the GPU's address space
 *     events.c    keeps the events that the runtime waits for
 *     queues.c    runs the queues and their AQL packets on a thread
 *     copies.c    runs the copy engine's packets
 *     wave.h      declares the interpreter of kernels
 *     check/      tests the stand-in itself */
#ifndef TESTS_STANDIN_STANDIN_H
#define TESTS_STANDIN_STANDIN_H

#include <linux/kfd_ioctl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GPU_ID 4660                   /* as in topology/nodes/1/gpu_id */
#define GPU_MEMORY (4ULL << 30)       /* as in topology/nodes/1/mem_banks/0/properties */
#define SHARED_APERTURE (1ULL << 48)  /* the flat address of a block's shared memory */
#define PRIVATE_APERTURE (2ULL << 48) /* the flat address of a thread's stack */
#define DOORBELL_BYTES 8192           /* at the start of the backing file */
#define COUNTER_KILOHERTZ 100000      /* of the clock that kernels read */
#define STOP_STATUS 99
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* The result of running a queue or a kernel for one time slice. */
enum progress {
    WAITING,
    WORKING,
    FINISHED,
    TRAPPED,
    FAULTED
};

/* Ends the process with STOP_STATUS, for anything that the stand-in does not emulate correctly. */
_Noreturn void stop(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *allocate_zeroed(size_t size);
uint64_t nanoseconds(void);

/* Returns a new descriptor of the device. */
int driver_open(void);
bool driver_owns(int descriptor);
/* This and the other functions that implement an ioctl return 0 or an errno. */
int driver_ioctl(unsigned long request, void *arguments);

int memory_open(void);
int memory_allocate(struct kfd_ioctl_alloc_memory_of_gpu_args *request);
int memory_free(uint64_t handle);
int memory_set_mapped(uint64_t handle, bool mapped);
int memory_share(struct kfd_ioctl_svm_args *request);
uint64_t memory_available(void);
void *memory_of_handle(uint64_t handle);
/* Returns the host's address for a range of the GPU's, and keeps it valid until memory_leave. If
 * the GPU cannot reach the range, it reports a fault to the runtime and returns null. */
void *memory_enter(uint64_t address, size_t size);
void memory_leave(void);
bool memory_read(uint64_t address, void *to, size_t size);
bool memory_write(uint64_t address, const void *from, size_t size);

int event_create(struct kfd_ioctl_create_event_args *request);
int event_destroy(uint32_t id);
int event_set(uint32_t id, bool signalled);
int events_wait(struct kfd_ioctl_wait_events_args *request);
/* Waits, for a limited time, until ROCr has run the handlers that are due. */
void events_wait_for_handlers(void);
void events_interrupt(void);
void events_report_fault(uint64_t address);

int queue_create(struct kfd_ioctl_create_queue_args *request);
int queue_update(const struct kfd_ioctl_update_queue_args *request);
int queue_destroy(uint32_t id);

/* Runs the copy engine's packet at the byte offset `*position`, and advances that offset if the
 * packet has finished. */
enum progress copies_step(uint64_t ring, uint32_t ring_size, uint64_t *position);

#endif
