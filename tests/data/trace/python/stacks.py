"""Compares the stacks that libframes.so reads with Python's own: stacks.py LIBRARY GROUP."""

import asyncio
import atexit
import ctypes
import gc
import os
import re
import sys
import threading
import time
import traceback

# Calls through the first release the interpreter's lock, and calls through the second keep it.
lib = ctypes.CDLL(sys.argv[1])
locked = ctypes.PyDLL(sys.argv[1])
for function in lib.frames_here, locked.frames_here, lib.frames_describe, lib.frames_gap:
    function.restype = ctypes.c_char_p
for function in lib.frames_capture, lib.frames_of_native_thread, lib.frames_sample:
    function.restype = ctypes.c_void_p
locked.frames_with_word.restype = ctypes.c_void_p
locked.frames_with_word.argtypes = [ctypes.c_size_t, ctypes.c_size_t]
lib.frames_describe.argtypes = [ctypes.c_void_p]
lib.frames_sample.argtypes = [ctypes.c_size_t]
lib.frames_cost.restype = ctypes.c_double


def expected():
    """The caller's stack, as the traceback module sees it."""
    lines = [
        f"{frame.f_code.co_name} ({frame.f_code.co_filename}:{line})"
        for frame, line in traceback.walk_stack(sys._getframe(1))
    ]
    return "\n".join(lines[:32]).encode()


def same(got, wanted):
    if got != wanted:
        print(f"got {got!r}, wanted {wanted!r}", flush=True)
        os._exit(1)


def check():
    for library in lib, lib, locked:
        same(library.frames_here(), expected())
    return 1


def run(source, file="<string>", **names):
    exec(compile(source, file, "exec"), {"check": check, "lib": lib, **names})


def nested(depth, then):
    return nested(depth - 1, then) if depth else then()


def kinds_of_frame():
    def generator():
        yield check()
        yield from (check() for _ in range(2))

    async def inner():
        await asyncio.sleep(0)
        check()

    async def outer():
        await inner()

    class Calls:
        check()

        def __init__(self):
            check()

        @property
        def value(self):
            return check()

    # The interpreter specializes a call that it has run often.
    for _ in range(100):
        same(sum(generator()) + Calls().value, 4)
    asyncio.run(outer())
    same([{check() for _ in "a"} for _ in "b"], [{1}])
    sorted("ab", key=lambda _: check())
    nested(100, check)
    try:
        raise ValueError
    except ValueError:
        check()
    sys.settrace(lambda *_: check() and None)
    nested(1, check)
    sys.settrace(None)


def long_and_backward_steps():
    for gap in 1, 2, 3, 31, 32, 127, 128, 129, 255, 256, 5000:
        blank = "\n" * gap
        run(f"for _ in 1, 2:{blank} max({blank}check(),{blank}check()){blank}check()")
        run(f"x = 1; {'x += x * 0; ' * min(gap, 300)}check(){blank}check()")
    run("check()\n" * 300)


def names():
    class Subclass(str):
        pass

    for name in "caf\xe9", "\u6a21\u578b", "\U00020000":
        run(f"def {name}(): check()\n{name}()", f"/src/{name}.py")
    run("check()", Subclass("subclass.py"))
    run("check()", "")
    seen = []
    run("seen.append(lib.frames_here())", "a\nb\x1b\udcff.py", seen=seen)
    same(seen[0].split(b"\n")[0], b"<module> (a?b??.py:1)")


def reused_addresses():
    """Each variant differs from the one before in one thing, and not in any size."""
    kept, addresses = [], set()
    for i in range(300):
        name, file, gap = f"f{i // 4 % 2}", f"{i // 2 % 2}.py", "\n" * (3 + i % 2)
        source = f"def {name}():{gap} kept.append((lib.frames_capture(), expected()))"
        scope = {"lib": lib, "kept": kept, "expected": expected}
        exec(compile("\n" * (i // 8 % 2) + source, file, "exec"), scope)
        scope[name]()
        addresses.add(id(scope[name].__code__))
        scope.clear()
        if i % 30 == 0:
            gc.collect()  # A free-threaded build frees code objects only here.
    same(len(addresses) < len(kept), True)
    for stack, wanted in kept:
        same(lib.frames_describe(stack), wanted)
    same(len({stack for stack, _ in kept}), 16)


def threads():
    done = []
    everyone = threading.Barrier(4)

    def work():
        everyone.wait()
        for i in range(30):
            run("\n" * i + "check()")
        done.append(everyone.wait())

    workers = [threading.Thread(target=work) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    same(len(done), 4)
    same(lib.frames_of_native_thread(), None)


def forked_child():
    child = os.fork()
    if child == 0:
        run("check()", "child.py")
        os._exit(7)
    same(os.waitpid(child, 0)[1], 7 << 8)


def frames():
    same(lib.frames_gap(), None)
    forked_child()
    kinds_of_frame()
    long_and_backward_steps()
    names()
    reused_addresses()
    threads()
    locked.frames_set_evaluator()
    kinds_of_frame()
    same(lib.frames_evaluated() > 100, True)


def signals():
    """The recursion is deep enough for the interpreter to map and unmap memory for its frames."""
    source = (
        "def down(n): return down(n - 1) if n else sum(each())\n"
        "def each(): yield from map(lambda n: n, range(3))\n"
        "down(3); down(300)\n"
    )
    lib.frames_sample_every(50)
    while not lib.frames_sample(2000):
        run(source, "busy.py")
    lib.frames_sample_every(0)
    text = b"\n".join(lib.frames_describe(lib.frames_sample(i)) for i in range(2000))
    seen = set(re.findall(rb"(\S+) \(busy.py:(\d+)\)", text))
    in_functions = {(name, line) for name, line in seen if name != b"<module>"}
    same(in_functions - {(b"<lambda>", b"2"), (b"each", b"2")}, {(b"down", b"1")})


def damage():
    """Replaces each word of the thread's state that leads to its frames with bad pointers."""
    ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_size_t
    state = ctypes.pythonapi.PyThreadState_Get()
    zeros = ctypes.create_string_buffer(512)
    cycle = (ctypes.c_size_t * 64)()
    cycle[:] = [ctypes.addressof(cycle)] * 64
    lost = 0
    for word in range(state, state + 184, 8):
        for bad in 1, 8, 1 << 46, 2**64 - 8, ctypes.addressof(zeros), ctypes.addressof(cycle):
            got, wanted = lib.frames_describe(locked.frames_with_word(word, bad)), expected()
            same(got, wanted if got else b"")
            lost += not got
    # One word points to the frames, and one names the thread.
    same(lost, 12)


def full_store():
    def known():
        same(lib.frames_here(), expected())

    seen = []
    for fill in False, True:
        for i in range(40 * fill):
            run("seen.append(lib.frames_capture())", str(i).ljust(1 << 20), seen=seen)
        known()
    same([bool(stack) for stack in seen], [True] * 31 + [False] * 9)


class LastWords:
    def __init__(self):
        self.here, self.write = lib.frames_here, os.write

    def __del__(self):
        self.write(1, b"destructor: " + self.here().split(b" ")[0] + b"\n")


def exiting():
    sys.last_words = LastWords()
    atexit.register(lambda: check() and os.write(1, b"atexit\n"))
    lib.frames_print_at_exit()
    threading.Thread(target=lib.frames_capture_forever, daemon=True).start()
    time.sleep(0.01)


def cost():
    """Prints the time for 20 frames, each of another function in another file."""
    function = lib.frames_cost
    for i in range(18):
        scope = {"callee": function}
        body = "    x = [x, len(str(x))]\n" * 5
        file = f"/opt/venv/lib/python3/site-packages/torch/nn/modules/module_{i}.py"
        exec(compile(f"def forward_{i}(x=0):\n{body}    return callee()", file, "exec"), scope)
        function = scope[f"forward_{i}"]
    print(f"{function():.0f} ns")


if (3, 9) <= sys.version_info[:2] <= (3, 14):
    globals()[sys.argv[2]]()
else:
    same((lib.frames_capture(), bool(lib.frames_gap())), (None, True))
