/* A device library, which is built ahead of time with nvcc -rdc=true. */
__attribute__((device)) float multiply_add(float a, float x, float y) {
    return a * x + y;
}
