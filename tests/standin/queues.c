/* Emulates the GPU on a thread, which visits the queues round-robin and runs the packets of each in
 * order. */
#include "wave.h"

#include <errno.h>
#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#define TRAP_CODE 0x80000000 /* what ROCr's trap handler leaves in the queue's signal */
#define MAX_SLEEP_US 1000

enum vendor_format {
    CACHE_COMMANDS = 1,
    BARRIER_ON_VALUE = 2
};

union packet {
    hsa_kernel_dispatch_packet_t dispatch;
    hsa_barrier_and_packet_t barrier;
    struct {
        uint16_t header;
        uint8_t format;
        uint64_t signal;
        int64_t value, mask;
        uint32_t condition;
    } vendor;
};

struct queue {
    uint64_t ring, read_pointer, write_pointer, position, start_time;
    struct launch *launch; /* of the packet at `position` */
    uint32_t ring_size;
    bool exists, is_copy_queue, is_paused, has_failed;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct queue queues[128];
/* While threads wait for the lock, the GPU's thread yields it between time slices. */
static _Atomic unsigned lock_waiters;

static uint64_t word_at(uint64_t address) {
    uint64_t word = 0;
    memory_read(address, &word, sizeof word);
    return word;
}

static int64_t value_of(uint64_t signal) {
    return (int64_t)word_at(signal + offsetof(amd_signal_t, value));
}

static void add_to_signal(uint64_t address, int64_t amount, uint64_t start_time) {
    amd_signal_t *signal = address ? memory_enter(address, sizeof *signal) : NULL;
    if (!signal)
        return;
    uint64_t mailbox = signal->event_mailbox_ptr;
    uint64_t event = signal->event_id;
    signal->start_ts = start_time;
    signal->end_ts = nanoseconds();
    __atomic_add_fetch(&signal->value, amount, __ATOMIC_SEQ_CST);
    memory_leave();
    if (mailbox && memory_write(mailbox, &event, sizeof event))
        events_interrupt();
}

static enum progress run_barrier(const hsa_barrier_and_packet_t *barrier, bool needs_all) {
    unsigned pending = 0, done = 0;
    for (size_t i = 0; i < COUNT_OF(barrier->dep_signal); i++)
        if (barrier->dep_signal[i].handle)
            *(value_of(barrier->dep_signal[i].handle) ? &pending : &done) += 1;
    return !pending || (done && !needs_all) ? FINISHED : WAITING;
}

static enum progress run_vendor(const union packet *packet) {
    if (packet->vendor.format == CACHE_COMMANDS)
        return FINISHED;
    if (packet->vendor.format != BARRIER_ON_VALUE || packet->vendor.condition > 3)
        stop("a vendor packet of format %u is not implemented", packet->vendor.format);
    if (!packet->vendor.signal)
        return FINISHED;
    int64_t value = value_of(packet->vendor.signal) & packet->vendor.mask;
    const bool holds[] = {[HSA_SIGNAL_CONDITION_EQ] = value == packet->vendor.value,
                          [HSA_SIGNAL_CONDITION_NE] = value != packet->vendor.value,
                          [HSA_SIGNAL_CONDITION_LT] = value < packet->vendor.value,
                          [HSA_SIGNAL_CONDITION_GTE] = value >= packet->vendor.value};
    return holds[packet->vendor.condition] ? FINISHED : WAITING;
}

static enum progress run_kernel(struct queue *queue, const union packet *packet, uint64_t slot) {
    uint64_t descriptor = queue->read_pointer - offsetof(amd_queue_t, read_dispatch_id);
    if (!queue->launch)
        queue->launch = launch_begin(&packet->dispatch, slot, descriptor, queue->position);
    enum progress progress = queue->launch ? launch_run(queue->launch) : FAULTED;
    if (progress == TRAPPED)
        add_to_signal(word_at(descriptor + offsetof(amd_queue_t, queue_inactive_signal)), TRAP_CODE,
                      queue->start_time);
    if (progress != WAITING && progress != WORKING) {
        launch_end(queue->launch);
        queue->launch = NULL;
    }
    return progress;
}

static enum progress run_packet(struct queue *queue, const union packet *packet, uint64_t slot) {
    unsigned type = packet->vendor.header & 0xff;
    switch (type) {
    case HSA_PACKET_TYPE_KERNEL_DISPATCH:
        return run_kernel(queue, packet, slot);
    case HSA_PACKET_TYPE_BARRIER_AND:
    case HSA_PACKET_TYPE_BARRIER_OR:
        return run_barrier(&packet->barrier, type == HSA_PACKET_TYPE_BARRIER_AND);
    case HSA_PACKET_TYPE_VENDOR_SPECIFIC:
        return run_vendor(packet);
    default:
        stop("a packet of type %u is not implemented", type);
    }
}

static enum progress step_compute(struct queue *queue) {
    const uint16_t invalid_type = HSA_PACKET_TYPE_INVALID;
    union packet packet;
    uint64_t slot = queue->ring + queue->position * sizeof packet % queue->ring_size;
    /* The runtime writes the header last, so the rest is read only after it. */
    if ((word_at(slot) & 0xff) == invalid_type || !memory_read(slot, &packet, sizeof packet))
        return WAITING;
    if (!queue->launch)
        queue->start_time = nanoseconds();
    enum progress progress = run_packet(queue, &packet, slot);
    if (progress == FINISHED) {
        queue->position++;
        memory_write(slot, &invalid_type, sizeof invalid_type);
        memory_write(queue->read_pointer, &queue->position, sizeof queue->position);
        add_to_signal(packet.dispatch.completion_signal.handle, -1, queue->start_time);
    }
    return progress;
}

static enum progress step_copies(struct queue *queue) {
    enum progress progress = copies_step(queue->ring, queue->ring_size, &queue->position);
    memory_write(queue->read_pointer, &queue->position, sizeof queue->position);
    return progress;
}

/* Returns whether the queue made progress. */
static bool run_time_slice(struct queue *queue) {
    if (!queue->exists || queue->is_paused || queue->has_failed ||
        word_at(queue->write_pointer) <= queue->position)
        return false;
    enum progress progress = queue->is_copy_queue ? step_copies(queue) : step_compute(queue);
    queue->has_failed = progress == TRAPPED || progress == FAULTED;
    return progress != WAITING;
}

/* A write to a doorbell wakes no thread, so this polls, and backs off while the queues are idle. */
static void *run_gpu(void *unused) {
    for (unsigned sleep_us = 0;;) {
        bool busy = false;
        pthread_mutex_lock(&lock);
        for (size_t i = 0; i < COUNT_OF(queues); i++)
            busy |= run_time_slice(&queues[i]);
        pthread_mutex_unlock(&lock);
        sleep_us = busy ? 0 : sleep_us < MAX_SLEEP_US ? sleep_us + 20 : sleep_us;
        if (sleep_us || lock_waiters)
            usleep(sleep_us + 1);
    }
    return unused;
}

static void start_gpu(void) {
    pthread_t thread;
    sigset_t all, before;
    sigfillset(&all);
    /* The program's signals must not be delivered to this thread. */
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, run_gpu, NULL) != 0)
        stop("cannot start the GPU's thread");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_setname_np(thread, "stand-in");
    pthread_detach(thread);
}

static void lock_queues(void) {
    lock_waiters++;
    pthread_mutex_lock(&lock);
    lock_waiters--;
}

int queue_create(struct kfd_ioctl_create_queue_args *request) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (request->queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE)
        stop("a queue of PM4 commands is not implemented");
    pthread_once(&once, start_gpu);
    lock_queues();
    uint32_t id = 0;
    while (id < COUNT_OF(queues) && queues[id].exists)
        id++;
    if (id < COUNT_OF(queues))
        queues[id] =
            (struct queue){.exists = true,
                           .is_copy_queue = request->queue_type != KFD_IOC_QUEUE_TYPE_COMPUTE_AQL,
                           .ring = request->ring_base_address,
                           .ring_size = request->ring_size,
                           .read_pointer = request->read_pointer_address,
                           .write_pointer = request->write_pointer_address};
    pthread_mutex_unlock(&lock);
    request->queue_id = id;
    request->doorbell_offset = id * sizeof(uint64_t);
    return id < COUNT_OF(queues) ? 0 : ENOMEM;
}

int queue_update(const struct kfd_ioctl_update_queue_args *request) {
    lock_queues();
    bool found = request->queue_id < COUNT_OF(queues) && queues[request->queue_id].exists;
    if (found)
        queues[request->queue_id].is_paused = !request->queue_percentage || !request->ring_size;
    pthread_mutex_unlock(&lock);
    return found ? 0 : EINVAL;
}

/* At exit HIP 6.3 destroys its queues and then frees its device, which a late handler would still
 * use. That race is HIP's own, and would fail any test now and then on a busy machine. */
int queue_destroy(uint32_t id) {
    events_wait_for_handlers();
    lock_queues();
    bool found = id < COUNT_OF(queues) && queues[id].exists;
    if (found) {
        launch_end(queues[id].launch);
        queues[id] = (struct queue){0};
    }
    pthread_mutex_unlock(&lock);
    return found ? 0 : EINVAL;
}
