# On ROCm, a kernel reaches registered memory only through its address on the device.
/gpu.host_register/a\
%view = func.call @mgpuMemGetDeviceMemRef1dInt32(%host) : (memref<1xi32>) -> memref<1xi32>
s/args(%host/args(%view/
/func.func @main/i\
func.func private @mgpuMemGetDeviceMemRef1dInt32(memref<1xi32>) -> memref<1xi32>
