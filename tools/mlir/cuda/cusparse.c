/* cuSPARSE, which is opened at first use, and its handles. */
#include "tools/mlir/cuda/cusparse.h"

#include "backend/vendor_library.h"
#include "tools/mlir/object_table.h"
#include "util/span.h"

#include <stdlib.h>

/* A handle serves one thread at a time, and one generation of a context. A slot is never freed. */
struct handle_slot {
    struct handle_slot *next;
    atomic_bool is_taken;
    sparse_handle handle;
    fatrt_context context;
    fatrt_stream witness; /* borrowed in that generation */
};

struct cusparse sparse;
static struct handle_slot *_Atomic slots;

bool sparse_open(const char *call) {
    static const char *const sonames[] = {"libcusparse.so.13", "libcusparse.so.12",
                                          "libcusparse.so.11", "libcusparse.so"};
    static struct publication publication;
    struct cusparse found;
    struct text why;
    void *library = NULL;
    const char *missing = NULL;
    if (publication.stored)
        return true;
    text_clear(&why);
    if (vendor_open(sonames, COUNT_OF(sonames), &library, &why) != START_OK)
        return mgpu_fail(
            call, "cuSPARSE is unusable: %s\nPut the toolkit's libraries on LD_LIBRARY_PATH.",
            why.chars);
    CUSPARSE_CALLS(VENDOR_RESOLVE)
    CUSPARSE_OPTIONAL_CALLS(VENDOR_RESOLVE)
    CUSPARSE_CALLS(VENDOR_REQUIRE)
    found.cusparseGetErrorString = (const char *(*)(int))dlsym(library, "cusparseGetErrorString");
    if (missing || !found.cusparseGetErrorString)
        return mgpu_fail(call, "cuSPARSE is too old: it has no %s.",
                         missing ? missing : "messages");
    vendor_publish(&publication, &sparse, &found, sizeof found);
    return true;
}

bool sparse_check(const char *call, int status) {
    return status == 0 || mgpu_fail(call, "cuSPARSE says: %s (%d).",
                                    sparse.cusparseGetErrorString(status), status);
}

/* A handle whose context has gone cannot even be destroyed. */
static bool has_living_handle(struct handle_slot *slot) {
    void *native = NULL;
    if (slot->handle && fatrt_stream_native(slot->witness, &native) != FATRT_OK) {
        fatrt_stream_destroy(slot->witness);
        slot->handle = NULL;
    }
    return slot->handle;
}

void sparse_release_handles(void) {
    for (struct handle_slot *slot = slots; slot; slot = slot->next) {
        struct driver_call driver;
        if (atomic_exchange(&slot->is_taken, true))
            continue;
        if (has_living_handle(slot) &&
            driver_call_begin(&driver, "mgpuDestroySparseEnv", slot->context) == FATRT_OK) {
            sparse.cusparseDestroy(slot->handle);
            driver_call_end(&driver, VENDOR_OK, "");
            fatrt_stream_destroy(slot->witness);
            slot->handle = NULL;
        }
        slot->is_taken = false;
    }
}

static struct handle_slot *take_slot(fatrt_context context) {
    for (struct handle_slot *slot = slots; slot; slot = slot->next)
        if (slot->context.id == context.id && !atomic_exchange(&slot->is_taken, true))
            return slot;
    struct handle_slot *slot = calloc(1, sizeof *slot);
    if (!slot)
        return NULL;
    slot->is_taken = true;
    slot->context = context;
    slot->next = slots;
    while (!atomic_compare_exchange_weak(&slots, &slot->next, slot)) {
    }
    return slot;
}

bool sparse_begin(struct sparse_work *work, const char *call, mgpu_stream stream) {
    enum {
        NO_MEMORY = 2
    };
    if (!sparse_open(call) || !driver_call_on_stream(&work->driver, call, stream))
        return false;
    struct handle_slot *slot = work->slot = take_slot(work->driver.context);
    int status = slot ? 0 : NO_MEMORY;
    if (slot && !has_living_handle(slot)) {
        status = fatrt_stream_adopt(slot->context, NULL, FATRT_BORROW, &slot->witness) == FATRT_OK
                     ? sparse.cusparseCreate(&slot->handle)
                     : NO_MEMORY;
        if (status) {
            fatrt_stream_destroy(slot->witness);
            slot->handle = NULL;
        }
    }
    work->handle = slot ? slot->handle : NULL;
    status = status ? status : sparse.cusparseSetStream(work->handle, stream);
    return status == 0 || sparse_end(work, status);
}

bool sparse_end(struct sparse_work *work, int status) {
    if (work->slot)
        work->slot->is_taken = false;
    driver_call_end(&work->driver, VENDOR_OK, "");
    if (status && fatrt_context_wait(work->driver.context) == FATRT_ERROR_FAULT)
        return mgpu_check(work->driver.call.subject, FATRT_ERROR_FAULT);
    return sparse_check(work->driver.call.subject, status);
}
