/* The test kernel `set`, with a function and a variable from library.cu. */
__attribute__((device)) int pass_on(int value);
extern __attribute__((device)) int bias;
extern __attribute__((shared)) int scratch[];

extern "C" __attribute__((global)) void set(int *out, int value) {
    *out = value < 0 ? scratch[0] : pass_on(value) + bias;
}
