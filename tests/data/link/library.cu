/* What caller.cu needs. */
__attribute__((device)) int bias = 100;

__attribute__((device)) int pass_on(int value) {
    return value;
}
