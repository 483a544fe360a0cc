// Lets a test in C throw an exception and catch it.
extern "C" void throw_exception() {
    throw 1;
}

extern "C" int catches(void (*body)()) {
    try {
        body();
    } catch (int) {
        return 1;
    }
    return 0;
}
