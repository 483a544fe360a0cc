// What the sparsifier hands to cuSPARSE, on A = [[1, 0], [2, 3]] and on an empty matrix.
// PRINTS: ( 110, 280 )
// PRINTS: ( 110, 280 )
// PRINTS: ( 110, 280 )
// PRINTS: ( 100, 200 )
// PRINTS: ( ( 6, 8 ), ( 34, 40 ) )
// PRINTS: ( ( 1, 0 ), ( 8, 9 ) )
// PRINTS: ( ( 0, 0 ), ( 0, 0 ) )
// PRINTS: ( ( 8, 0 ), ( 17, 25 ) )
// PRINTS: ( 8, 10, 17, 25 )
#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
#csc = #sparse_tensor.encoding<{map = (i, j) -> (j : dense, i : compressed), posWidth = 32, crdWidth = 32}>
#coo = #sparse_tensor.encoding<{map = (i, j) -> (i : compressed(nonunique), j : singleton(soa))}>
#bsr = #sparse_tensor.encoding<{
  map = (i, j) -> (i floordiv 2 : dense, j floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense),
  posWidth = 32, crdWidth = 32}>
!dense = tensor<2x2xf32>
!vector = tensor<2xf32>

func.func @show_vector(%v: !vector) {
  %zero = arith.constant 0 : index
  %pad = arith.constant 0.0 : f32
  %all = vector.transfer_read %v[%zero], %pad : !vector, vector<2xf32>
  vector.print %all : vector<2xf32>
  return
}

func.func @show_matrix(%m: !dense) {
  %zero = arith.constant 0 : index
  %pad = arith.constant 0.0 : f32
  %all = vector.transfer_read %m[%zero, %zero], %pad : !dense, vector<2x2xf32>
  vector.print %all : vector<2x2xf32>
  return
}

func.func @show_sparse(%m: tensor<2x2xf32, #csr>) {
  %dense = sparse_tensor.convert %m : tensor<2x2xf32, #csr> to !dense
  call @show_matrix(%dense) : (!dense) -> ()
  return
}

func.func @csr_times_vector(%a: tensor<2x2xf32, #csr>, %x: !vector, %y: !vector) -> !vector {
  %sum = linalg.matvec ins(%a, %x : tensor<2x2xf32, #csr>, !vector) outs(%y : !vector) -> !vector
  return %sum : !vector
}

func.func @csc_times_vector(%a: tensor<2x2xf32, #csc>, %x: !vector, %y: !vector) -> !vector {
  %sum = linalg.matvec ins(%a, %x : tensor<2x2xf32, #csc>, !vector) outs(%y : !vector) -> !vector
  return %sum : !vector
}

func.func @coo_times_vector(%a: tensor<2x2xf32, #coo>, %x: !vector, %y: !vector) -> !vector {
  %sum = linalg.matvec ins(%a, %x : tensor<2x2xf32, #coo>, !vector) outs(%y : !vector) -> !vector
  return %sum : !vector
}

func.func @times_matrix(%a: tensor<2x2xf32, #csr>, %b: !dense, %c: !dense) -> !dense {
  %sum = linalg.matmul ins(%a, %b : tensor<2x2xf32, #csr>, !dense) outs(%c : !dense) -> !dense
  return %sum : !dense
}

func.func @square(%a: tensor<2x2xf32, #csr>) -> tensor<2x2xf32, #csr> {
  %new = tensor.empty() : tensor<2x2xf32, #csr>
  %product = linalg.matmul ins(%a, %a : tensor<2x2xf32, #csr>, tensor<2x2xf32, #csr>)
                           outs(%new : tensor<2x2xf32, #csr>) -> tensor<2x2xf32, #csr>
  return %product : tensor<2x2xf32, #csr>
}

// Adds the product to the elements that S has.
func.func @sample(%s: tensor<2x2xf32, #csr>, %a: !dense, %b: !dense) -> tensor<2x2xf32, #csr> {
  %sampled = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %b : !dense, !dense) outs(%s : tensor<2x2xf32, #csr>) {
    ^bb0(%left: f32, %right: f32, %old: f32):
      %zero = arith.constant 0.0 : f32
      %term = sparse_tensor.unary %old : f32 to f32
        present = {
          ^bb0(%unused: f32):
            %product = arith.mulf %left, %right : f32
            sparse_tensor.yield %product : f32
        }
        absent = {}
      %new = sparse_tensor.reduce %old, %term, %zero : f32 {
        ^bb0(%p: f32, %q: f32):
          %sum = arith.addf %p, %q : f32
          sparse_tensor.yield %sum : f32
      }
      linalg.yield %new : f32
  } -> tensor<2x2xf32, #csr>
  return %sampled : tensor<2x2xf32, #csr>
}

// The same for whole blocks.
func.func @sample_blocks(%s: tensor<2x2xf32, #bsr>, %a: !dense, %b: !dense) -> tensor<2x2xf32, #bsr> {
  %sampled = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %b : !dense, !dense) outs(%s : tensor<2x2xf32, #bsr>) {
    ^bb0(%left: f32, %right: f32, %old: f32):
      %zero = arith.constant 0.0 : f32
      %term = sparse_tensor.unary %old : f32 to f32
        present = {
          ^bb0(%unused: f32):
            %product = arith.mulf %left, %right : f32
            sparse_tensor.yield %product : f32
        }
        absent = {}
      %new = sparse_tensor.reduce %old, %term, %zero : f32 {
        ^bb0(%p: f32, %q: f32):
          %sum = arith.addf %p, %q : f32
          sparse_tensor.yield %sum : f32
      }
      linalg.yield %new : f32
  } -> tensor<2x2xf32, #bsr>
  return %sampled : tensor<2x2xf32, #bsr>
}

func.func @main() {
  func.call @mgpuCreateSparseEnv() : () -> ()
  %a = arith.constant dense<[[1.0, 0.0], [2.0, 3.0]]> : !dense
  %b = arith.constant dense<[[5.0, 6.0], [7.0, 8.0]]> : !dense
  %c = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : !dense
  %none = arith.constant dense<0.0> : !dense
  %x = arith.constant dense<[10.0, 20.0]> : !vector
  %y = arith.constant dense<[100.0, 200.0]> : !vector
  %csr = sparse_tensor.convert %a : !dense to tensor<2x2xf32, #csr>
  %csc = sparse_tensor.convert %a : !dense to tensor<2x2xf32, #csc>
  %coo = sparse_tensor.convert %a : !dense to tensor<2x2xf32, #coo>
  %empty = sparse_tensor.convert %none : !dense to tensor<2x2xf32, #csr>

  %v0 = call @csr_times_vector(%csr, %x, %y) : (tensor<2x2xf32, #csr>, !vector, !vector) -> !vector
  call @show_vector(%v0) : (!vector) -> ()
  %v1 = call @csc_times_vector(%csc, %x, %y) : (tensor<2x2xf32, #csc>, !vector, !vector) -> !vector
  call @show_vector(%v1) : (!vector) -> ()
  %v2 = call @coo_times_vector(%coo, %x, %y) : (tensor<2x2xf32, #coo>, !vector, !vector) -> !vector
  call @show_vector(%v2) : (!vector) -> ()
  %v3 = call @csr_times_vector(%empty, %x, %y) : (tensor<2x2xf32, #csr>, !vector, !vector) -> !vector
  call @show_vector(%v3) : (!vector) -> ()
  %m0 = call @times_matrix(%csr, %b, %c) : (tensor<2x2xf32, #csr>, !dense, !dense) -> !dense
  call @show_matrix(%m0) : (!dense) -> ()
  %m1 = call @square(%csr) : (tensor<2x2xf32, #csr>) -> tensor<2x2xf32, #csr>
  call @show_sparse(%m1) : (tensor<2x2xf32, #csr>) -> ()
  %m2 = call @square(%empty) : (tensor<2x2xf32, #csr>) -> tensor<2x2xf32, #csr>
  call @show_sparse(%m2) : (tensor<2x2xf32, #csr>) -> ()
  %m3 = call @sample(%csr, %c, %c) : (tensor<2x2xf32, #csr>, !dense, !dense) -> tensor<2x2xf32, #csr>
  call @show_sparse(%m3) : (tensor<2x2xf32, #csr>) -> ()
  %bsr = sparse_tensor.convert %a : !dense to tensor<2x2xf32, #bsr>
  %m4 = call @sample_blocks(%bsr, %c, %c) : (tensor<2x2xf32, #bsr>, !dense, !dense) -> tensor<2x2xf32, #bsr>
  %values = sparse_tensor.values %m4 : tensor<2x2xf32, #bsr> to memref<?xf32>
  %zero = arith.constant 0 : index
  %block = vector.load %values[%zero] : memref<?xf32>, vector<4xf32>
  vector.print %block : vector<4xf32>
  func.call @mgpuDestroySparseEnv() : () -> ()
  return
}

func.func private @mgpuCreateSparseEnv()
func.func private @mgpuDestroySparseEnv()
