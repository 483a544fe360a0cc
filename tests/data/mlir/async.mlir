// Asynchronous regions that pass their work on, the last to two consumers.
// PRINTS: 3
// PRINTS: 3
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @add_one(%value: memref<1xi32>) kernel {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : i32
      %old = memref.load %value[%zero] : memref<1xi32>
      %new = arith.addi %old, %one : i32
      memref.store %new, %value[%zero] : memref<1xi32>
      gpu.return
    }
  }

  func.func @main() {
    %zero = arith.constant 0 : index
    %n = arith.constant 1 : index
    %one = arith.constant 1 : i32
    %host = memref.alloc() : memref<1xi32>
    memref.store %one, %host[%zero] : memref<1xi32>
    %other = memref.alloc() : memref<1xi32>
    %unranked = memref.cast %host : memref<1xi32> to memref<*xi32>
    %other_unranked = memref.cast %other : memref<1xi32> to memref<*xi32>
    gpu.host_register %unranked : memref<*xi32>
    gpu.host_register %other_unranked : memref<*xi32>

    %made, %result = async.execute -> !async.value<memref<1xi32>> {
      %device = gpu.alloc() : memref<1xi32>
      gpu.memcpy %device, %host : memref<1xi32>, memref<1xi32>
      gpu.launch_func @kernels::@add_one blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%device : memref<1xi32>)
      async.yield %device : memref<1xi32>
    }
    %added = async.execute [%made] (%result as %device: !async.value<memref<1xi32>>) {
      gpu.launch_func @kernels::@add_one blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%device : memref<1xi32>)
      async.yield
    }
    %copied = async.execute [%added] (%result as %device: !async.value<memref<1xi32>>) {
      gpu.memcpy %host, %device : memref<1xi32>, memref<1xi32>
      async.yield
    }
    %also = async.execute [%added] (%result as %device: !async.value<memref<1xi32>>) {
      gpu.memcpy %other, %device : memref<1xi32>, memref<1xi32>
      async.yield
    }
    async.await %copied : !async.token
    async.await %also : !async.token
    %sum = memref.load %host[%zero] : memref<1xi32>
    %same = memref.load %other[%zero] : memref<1xi32>
    vector.print %sum : i32
    vector.print %same : i32
    return
  }
}
