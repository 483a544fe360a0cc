/* A program with one kernel of its own. The tests read it, and never run it. */
__global__ void from_main(long *p) {
    *p = 42;
}

int main(int argc, char **) {
    if (argc > 9)
        from_main<<<1, 1>>>(0);
    return 0;
}
