/* The fatrt runtime: registers, loads, launches and unloads the GPU code of a host program.
 *
 * Rules for every call:
 *  - It returns a fatrt_status. On failure, fatrt_error_message() says why.
 *  - Its outputs are always written; on failure they are zero.
 *  - It may come from any thread, and leaves the thread's current context as it found it.
 *  - A stale, repeated, foreign or wrong-kind handle gives FATRT_ERROR_INVALID_HANDLE, a null
 *    pointer where one is needed FATRT_ERROR_INVALID_ARGUMENT, and a failed allocation
 *    FATRT_ERROR_OUT_OF_MEMORY. The declarations do not repeat these three.
 *  - On HIP, a CUcontext, CUmodule and so on stand for hipCtx_t, hipModule_t and their like.
 *  - Calls are marked "new work", "wait" or "release". That selects what they answer when their
 *    context is gone; see the table in lifecycle.h. Any of them may give FATRT_ERROR_DRIVER.
 */
#ifndef FATRT_FATRT_H
#define FATRT_FATRT_H

#include "base.h"
#include "buffer.h"
#include "context.h"
#include "fault.h"
#include "graph.h"
#include "kernel.h"
#include "lifecycle.h"
#include "link.h"
#include "module.h"
#include "native.h"
#include "stream.h"
#include "typed.h"
#include "unit.h"

#endif
