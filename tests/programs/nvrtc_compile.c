/* Compiles standard input with NVRTC: nvrtc_compile ptx|cubin OPTION... */
#include <nvrtc.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    static char text[1 << 16];
    static char image[1 << 20];
    nvrtcProgram program = NULL;
    size_t size = 0;
    if (argc < 2 || fread(text, 1, sizeof text - 1, stdin) == 0 ||
        nvrtcCreateProgram(&program, text, "input.cu", 0, NULL, NULL) ||
        nvrtcCompileProgram(program, argc - 2, (const char *const *)argv + 2))
        return 1;
    int ptx = strcmp(argv[1], "ptx") == 0;
    if ((ptx ? nvrtcGetPTXSize : nvrtcGetCUBINSize)(program, &size) || size > sizeof image ||
        (ptx ? nvrtcGetPTX : nvrtcGetCUBIN)(program, image))
        return 1;
    return fwrite(image, 1, size, stdout) != size;
}
