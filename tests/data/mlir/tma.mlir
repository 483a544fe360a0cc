// Loads the 4 x 8 tile at row 4, column 16 of a matrix whose element is 100 row + column.
// PRINTS: 416 723
!tile = memref<4x8xi32, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none, l2promo = none, oob = zero, interleave = none>
!barrier = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>

module {
  memref.global "private" @tile : !tile {alignment = 128}

  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %c32 = arith.constant 32 : index
    %c100 = arith.constant 100 : index
    %matrix = gpu.alloc host_shared () : memref<8x32xi32>
    scf.for %row = %c0 to %c8 step %c1 {
      scf.for %column = %c0 to %c32 step %c1 {
        %hundreds = arith.muli %row, %c100 : index
        %sum = arith.addi %hundreds, %column : index
        %value = arith.index_cast %sum : index to i32
        memref.store %value, %matrix[%row, %column] : memref<8x32xi32>
      }
    }
    %unranked = memref.cast %matrix : memref<8x32xi32> to memref<*xi32>
    %map = nvgpu.tma.create.descriptor %unranked box[%c4, %c8] : memref<*xi32> -> !map

    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
               threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
      %k0 = arith.constant 0 : index
      %k1 = arith.constant 1 : index
      %k3 = arith.constant 3 : index
      %k4 = arith.constant 4 : index
      %k7 = arith.constant 7 : index
      %k16 = arith.constant 16 : index
      %bytes = arith.constant 128 : index
      %ticks = arith.constant 10000000 : index
      %phase = arith.constant false
      %tile = memref.get_global @tile : !tile
      %barrier = nvgpu.mbarrier.create -> !barrier
      nvgpu.mbarrier.init %barrier[%k0], %k1 : !barrier
      gpu.barrier
      nvgpu.mbarrier.arrive.expect_tx %barrier[%k0], %bytes : !barrier
      nvgpu.tma.async.load %map[%k16, %k4], %barrier[%k0] to %tile : !map, !barrier -> !tile
      nvgpu.mbarrier.try_wait.parity %barrier[%k0], %phase, %ticks : !barrier
      %first = memref.load %tile[%k0, %k0] : !tile
      %last = memref.load %tile[%k3, %k7] : !tile
      gpu.printf "%d %d\n", %first, %last : i32, i32
      gpu.terminator
    }
    return
  }
}
