// RUN: tierce run %s --backend interp | FileCheck %s

// Ops that the programs which run on every back end do not have.

func.func @main() {
  %c0 = index.constant 0
  %c1 = index.constant 1
  %c2 = index.constant 2
  %c4 = index.constant 4
  %none = arith.constant 0 : i32

  // CHECK: ( 16, 1 )
  %width = index.sizeof
  %quarter = index.divs %width, %c4
  %is_less = index.cmp ult(%c1, %quarter)
  %narrow = index.casts %quarter : index to i32
  %flag = arith.extui %is_less : i1 to i32
  %pair = vector.from_elements %narrow, %flag : vector<2xi32>
  vector.print %pair : vector<2xi32>

  // CHECK-NEXT: ( 16, 0, 1, 0 )
  %zeros = vector.broadcast %none : i32 to vector<2xi32>
  %spaced = vector.interleave %pair, %zeros : vector<2xi32> -> vector<4xi32>
  vector.print %spaced : vector<4xi32>

  // CHECK-NEXT: ( 1, 0 )
  %unknown = ub.poison : vector<[4]xi32>
  %scalable = vector.scalable.insert %spaced, %unknown[0] : vector<4xi32> into vector<[4]xi32>
  %upper = vector.scalable.extract %scalable[2] : vector<2xi32> from vector<[4]xi32>
  vector.print %upper : vector<2xi32>

  // Of the scale 5, only the exponent counts.
  // CHECK-NEXT: {{^}}6{{$}}
  %small = arith.constant 1.5 : f4E2M1FN
  %scale = arith.constant 5.0 : f32
  %scaled = arith.scaling_extf %small, %scale : f4E2M1FN, f32 to f32
  vector.print %scaled : f32

  // CHECK-NEXT: ( 0, 1, 0, 16 )
  %parts = tensor.from_elements %narrow, %flag : tensor<2xi32>
  %places = arith.constant dense<[[3], [1]]> : tensor<2x1xindex>
  %blank = tensor.splat %none : tensor<4xi32>
  %spread = tensor.scatter %parts into %blank[%places] scatter_dims([0]) unique
    : (tensor<2xi32>, tensor<4xi32>, tensor<2x1xindex>) -> tensor<4xi32>
  %buffer = bufferization.to_buffer %spread : tensor<4xi32> to memref<4xi32>
  %whole = vector.type_cast %buffer : memref<4xi32> to memref<vector<4xi32>>
  %lanes = memref.load %whole[] : memref<vector<4xi32>>
  vector.print %lanes : vector<4xi32>

  // A transfer of every second element, from the second on.
  // CHECK-NEXT: ( 1, 16, 0, 16 )
  %copy = bufferization.clone %buffer : memref<4xi32> to memref<4xi32>
  %tag = memref.alloca() : memref<1xi32>
  memref.dma_start %buffer[%c1], %copy[%c0], %c2, %tag[%c0], %c2, %c1 : memref<4xi32>, memref<4xi32>, memref<1xi32>
  memref.dma_wait %tag[%c0], %c2 : memref<1xi32>
  %snapshot = bufferization.to_tensor %copy : memref<4xi32> to tensor<4xi32>
  %true = arith.constant true
  bufferization.dealloc (%copy : memref<4xi32>) if (%true)
  %moved = vector.transfer_read %snapshot[%c0], %none : tensor<4xi32>, vector<4xi32>
  vector.print %moved : vector<4xi32>

  // CHECK-NEXT: ( 32, 0, 1, 0 )
  affine.vector_store %spaced, %buffer[0] : memref<4xi32>, vector<4xi32>
  memref.alloca_scope {
    %old = memref.generic_atomic_rmw %buffer[%c0] : memref<4xi32> {
    ^bb0(%x: i32):
      %twice = arith.addi %x, %x : i32
      memref.atomic_yield %twice : i32
    }
  }
  %updated = vector.load %buffer[%c0] : memref<4xi32>, vector<4xi32>
  vector.print %updated : vector<4xi32>

  // CHECK-NEXT: ( 2, 1 )
  %fresh = bufferization.alloc_tensor(%c4) : tensor<?x3xf32>
  %rank = tensor.rank %fresh : tensor<?x3xf32>
  %vscale = vector.vscale
  %facts = vector.from_elements %rank, %vscale : vector<2xindex>
  vector.print %facts : vector<2xindex>

  // CHECK-NEXT: {{^}}200{{$}}
  %byte = arith.constant -56 : i8
  %unsigned = builtin.unrealized_conversion_cast %byte : i8 to ui8
  vector.print %unsigned : ui8
  return
}
