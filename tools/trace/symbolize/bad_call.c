/* Finds the caller after a call to an address that has no code. No instruction has run there, so
 * the return address is still where the call put it. */
#include "tools/trace/symbolize/bad_call.h"

#include "tools/preload/loaded_objects.h"

#include <signal.h>

static bool is_in_loaded_file(uintptr_t address) {
    struct loaded_object object;
    return object_holding(address, &object);
}

#if defined(__x86_64__)

/* A signal handler returns to "mov $SYS_rt_sigreturn, %rax; syscall". */
bool bad_call_find(uintptr_t return_address, uintptr_t stack, struct bad_call *call) {
    static const uint8_t sigreturn[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
    for (size_t i = 0; i < sizeof sigreturn; i++)
        if (((const uint8_t *)return_address)[i] != sigreturn[i])
            return false;
    mcontext_t *registers = &((ucontext_t *)stack)->uc_mcontext;
    *call = (struct bad_call){registers, (uintptr_t)registers->gregs[REG_RIP]};
    return registers->gregs[REG_CR2] == registers->gregs[REG_RIP];
}

/* A direct call is E8 and four bytes. An indirect one is FF, a byte with 2 in its middle field, and
 * up to five more. */
static bool follows_call(const uint8_t *code) {
    for (int length = 2; length <= 7; length++)
        if (code[-length] == 0xff && (code[1 - length] & 0x38) == 0x10)
            return true;
    return code[-5] == 0xe8;
}

bool bad_call_undo(const struct bad_call *call) {
    greg_t *registers = call->registers->gregs;
    uintptr_t return_address = *(const uintptr_t *)registers[REG_RSP];
    if (!is_in_loaded_file(return_address) || !follows_call((const uint8_t *)return_address))
        return false;
    registers[REG_RIP] = (greg_t)return_address - 1;
    registers[REG_RSP] += (greg_t)sizeof return_address;
    return true;
}

void bad_call_redo(const struct bad_call *call) {
    call->registers->gregs[REG_RIP] = (greg_t)call->target;
    call->registers->gregs[REG_RSP] -= (greg_t)sizeof call->target;
}

#elif defined(__aarch64__)

enum {
    LINK_REGISTER = 30
};

/* A signal handler returns to "mov x8, #SYS_rt_sigreturn; svc #0". */
bool bad_call_find(uintptr_t return_address, uintptr_t stack, struct bad_call *call) {
    const uint32_t *code = (const uint32_t *)return_address;
    if (return_address % sizeof *code || code[0] != 0xd2801168 || code[1] != 0xd4000001)
        return false;
    mcontext_t *registers = &((ucontext_t *)(stack + sizeof(siginfo_t)))->uc_mcontext;
    *call = (struct bad_call){registers, registers->pc};
    return registers->fault_address == registers->pc || registers->pc % sizeof *code;
}

/* After a return to the bad address, the link register holds that address too. */
bool bad_call_undo(const struct bad_call *call) {
    uintptr_t return_address = call->registers->regs[LINK_REGISTER];
    if (return_address == call->target || !is_in_loaded_file(return_address))
        return false;
    call->registers->pc = return_address - 1;
    return true;
}

void bad_call_redo(const struct bad_call *call) {
    call->registers->pc = call->target;
}

#endif
