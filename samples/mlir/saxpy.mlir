// y = 2 x + y on the GPU.
// PRINTS: ( 12, 24, 36, 48 )
func.func @main() {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %four = arith.constant 4 : index
  %a = arith.constant 2.0 : f32
  %xs = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : vector<4xf32>
  %ys = arith.constant dense<[10.0, 20.0, 30.0, 40.0]> : vector<4xf32>
  %x = gpu.alloc host_shared () : memref<4xf32>
  %y = gpu.alloc host_shared () : memref<4xf32>
  vector.store %xs, %x[%zero] : memref<4xf32>, vector<4xf32>
  vector.store %ys, %y[%zero] : memref<4xf32>, vector<4xf32>

  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
             threads(%i, %ty, %tz) in (%sx = %four, %sy = %one, %sz = %one) {
    %xi = memref.load %x[%i] : memref<4xf32>
    %yi = memref.load %y[%i] : memref<4xf32>
    %product = arith.mulf %a, %xi : f32
    %sum = arith.addf %product, %yi : f32
    memref.store %sum, %y[%i] : memref<4xf32>
    gpu.terminator
  }

  %result = vector.load %y[%zero] : memref<4xf32>, vector<4xf32>
  vector.print %result : vector<4xf32>
  return
}
