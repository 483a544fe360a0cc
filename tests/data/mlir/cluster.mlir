// printf, from a launch of clusters.
// PRINTS: 3 clusters of 2
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @report() kernel {
      %zero = arith.constant 0 : index
      %block = gpu.block_id x
      %is_first = arith.cmpi eq, %block, %zero : index
      scf.if %is_first {
        %count = nvvm.read.ptx.sreg.nclusterid.x : i32
        %size = nvvm.read.ptx.sreg.cluster.nctaid.x : i32
        gpu.printf "%d clusters of %d\n", %count, %size : i32, i32
      }
      gpu.return
    }
  }

  func.func @main() {
    %one = arith.constant 1 : index
    %two = arith.constant 2 : index
    %six = arith.constant 6 : index
    gpu.launch_func @kernels::@report clusters in (%two, %one, %one) blocks in (%six, %one, %one) threads in (%one, %one, %one)
    return
  }
}
