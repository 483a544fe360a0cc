// Two modules, and each kind of memory. The fake drivers know both kernels by name.
// PRINTS: 42
// PRINTS: 8
// PRINTS: 6
// PRINTS: 513
// PRINTS: 0
module attributes {gpu.container_module} {
  gpu.module @first {
    gpu.func @add_one(%value: memref<1xi32>) kernel {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : i32
      %old = memref.load %value[%zero] : memref<1xi32>
      %new = arith.addi %old, %one : i32
      memref.store %new, %value[%zero] : memref<1xi32>
      gpu.return
    }
  }

  gpu.module @second {
    gpu.func @add_one(%value: memref<1xi32>) kernel {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : i32
      %old = memref.atomic_rmw addi %one, %value[%zero] : (i32, memref<1xi32>) -> i32
      gpu.return
    }
  }

  func.func @show(%memory: memref<1xi32>) {
    %zero = arith.constant 0 : index
    %value = memref.load %memory[%zero] : memref<1xi32>
    vector.print %value : i32
    return
  }

  func.func @main() {
    %zero = arith.constant 0 : index
    %n = arith.constant 1 : index
    %forty = arith.constant 40 : i32
    %seven = arith.constant 7 : i32
    %five = arith.constant 5 : i32
    %pattern = arith.constant 513 : i16
    %host = memref.alloc() : memref<1xi32>
    %halves = memref.alloc() : memref<2xi16>
    %nothing = memref.alloc(%zero) : memref<?xi32>

    %t0 = gpu.wait async
    %device, %t1 = gpu.alloc async [%t0] () : memref<1xi32>
    %t2 = gpu.memset async [%t1] %device, %forty : memref<1xi32>, i32
    %t3 = gpu.launch_func async [%t2] @first::@add_one blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%device : memref<1xi32>)
    %t4 = gpu.launch_func async [%t3] @second::@add_one blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%device : memref<1xi32>)
    %t5 = gpu.launch_func async [%t4] @first::@add_one blocks in (%zero, %n, %n) threads in (%n, %n, %n) args(%device : memref<1xi32>)
    %t6 = gpu.memcpy async [%t5] %host, %device : memref<1xi32>, memref<1xi32>
    %t7 = gpu.dealloc async [%t6] %device : memref<1xi32>
    gpu.wait [%t7]
    call @show(%host) : (memref<1xi32>) -> ()

    %unranked = memref.cast %host : memref<1xi32> to memref<*xi32>
    gpu.host_register %unranked : memref<*xi32>
    memref.store %seven, %host[%zero] : memref<1xi32>
    gpu.launch_func @first::@add_one blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%host : memref<1xi32>)
    gpu.host_unregister %unranked : memref<*xi32>
    call @show(%host) : (memref<1xi32>) -> ()

    %managed = gpu.alloc host_shared () : memref<1xi32>
    memref.store %five, %managed[%zero] : memref<1xi32>
    gpu.launch_func @second::@add_one blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%managed : memref<1xi32>)
    call @show(%managed) : (memref<1xi32>) -> ()

    %u0 = gpu.wait async
    %narrow, %u1 = gpu.alloc async [%u0] () : memref<2xi16>
    %u2 = gpu.memset async [%u1] %narrow, %pattern : memref<2xi16>, i16
    %u3 = gpu.memcpy async [%u2] %halves, %narrow : memref<2xi16>, memref<2xi16>
    %empty, %u4 = gpu.alloc async [%u3] (%zero) : memref<?xi32>
    %u5 = gpu.memcpy async [%u4] %empty, %nothing : memref<?xi32>, memref<?xi32>
    %u6 = gpu.dealloc async [%u5] %empty : memref<?xi32>
    %u7 = gpu.dealloc async [%u6] %narrow : memref<2xi16>
    %u8 = gpu.dealloc async [%u7] %managed : memref<1xi32>
    gpu.wait [%u8]
    %last = memref.load %halves[%n] : memref<2xi16>
    vector.print %last : i16
    %address = memref.extract_aligned_pointer_as_index %empty : memref<?xi32> -> index
    vector.print %address : index
    return
  }
}
