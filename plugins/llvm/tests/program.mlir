// Each function prints what its CHECK lines say, whichever way test_programs.py lowers and runs it.
// RUN: tierce opt %s --convert-scf-to-cf --convert-vector-to-llvm --finalize-memref-to-llvm | mlir-opt

memref.global "private" constant @grid : memref<3x4xi32> = dense<[[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]>
memref.global "private" @flags : memref<4xi1> = dense<[true, false, false, true]>
func.func private @printMemrefI32(memref<*xi32>) attributes {llvm.emit_c_interface}
func.func private @llvm.bswap.i32(i32) -> i32

func.func private @opaque(%i: index) -> index {
  return %i : index
}

func.func private @unranked(%m: memref<3x4xi32>) -> (memref<*xi32>, i1) {
  %0 = memref.cast %m : memref<3x4xi32> to memref<*xi32>
  %true = arith.constant true
  return %0, %true : memref<*xi32>, i1
}

func.func private @show(%m: memref<?x?xi32, strided<[?, ?], offset: ?>>) {
  %0 = memref.cast %m : memref<?x?xi32, strided<[?, ?], offset: ?>> to memref<*xi32>
  call @printMemrefI32(%0) : (memref<*xi32>) -> ()
  return
}

func.func private @views(%c0: index, %c1: index, %c2: index) {
  %grid = memref.get_global @grid : memref<3x4xi32>
  %window = memref.subview %grid[%c1, 1] [%c2, 2] [1, 2] : memref<3x4xi32> to memref<?x2xi32, strided<[4, 2], offset: ?>>
  %turned = memref.transpose %window (i, j) -> (j, i) : memref<?x2xi32, strided<[4, 2], offset: ?>> to memref<2x?xi32, strided<[2, 4], offset: ?>>
  %copy = memref.alloc(%c2) {alignment = 128} : memref<2x?xi32>
  memref.copy %turned, %copy : memref<2x?xi32, strided<[2, 4], offset: ?>> to memref<2x?xi32>
  // CHECK: sizes = [2, 2] strides = [2, 1]
  // CHECK-NEXT: 5, 9],
  // CHECK-NEXT: 7, 11]]
  %shown = memref.cast %copy : memref<2x?xi32> to memref<?x?xi32, strided<[?, ?], offset: ?>>
  call @show(%shown) : (memref<?x?xi32, strided<[?, ?], offset: ?>>) -> ()
  %corner = memref.subview %grid[1, 2] [2, %c2] [1, 1] : memref<3x4xi32> to memref<2x?xi32, strided<[4, 1], offset: 6>>
  memref.copy %corner, %copy : memref<2x?xi32, strided<[4, 1], offset: 6>> to memref<2x?xi32>
  %flat = memref.collapse_shape %copy [[0, 1]] : memref<2x?xi32> into memref<?xi32>
  %longer = memref.realloc %flat : memref<?xi32> to memref<8xi32>
  // CHECK-NEXT: ( 6, 7, 10, 11 )
  %kept = vector.load %longer[%c0] : memref<8xi32>, vector<4xi32>
  vector.print %kept : vector<4xi32>
  memref.dealloc %longer : memref<8xi32>

  // CHECK-NEXT: 4
  %any, %_ = call @unranked(%grid) : (memref<3x4xi32>) -> (memref<*xi32>, i1)
  %columns = memref.dim %any, %c1 : memref<*xi32>
  vector.print %columns : index
  // CHECK-NEXT: sizes = [2, 6] strides = [6, 1]
  // CHECK-NEXT: 4, 5],
  // CHECK-NEXT: 10, 11]]
  %shape = memref.alloca(%c2) : memref<?xindex>
  %c6 = arith.constant 6 : index
  memref.store %c2, %shape[%c0] : memref<?xindex>
  memref.store %c6, %shape[%c1] : memref<?xindex>
  %reshaped = memref.reshape %any(%shape) : (memref<*xi32>, memref<?xindex>) -> memref<*xi32>
  call @printMemrefI32(%reshaped) : (memref<*xi32>) -> ()
  return
}

func.func private @booleans(%c0: index, %c2: index) {
  %flags = memref.get_global @flags : memref<4xi1>
  // CHECK-NEXT: ( 1, 0, 0, 1 )
  %all = vector.load %flags[%c0] : memref<4xi1>, vector<4xi1>
  vector.print %all : vector<4xi1>
  %ones = arith.constant dense<true> : vector<2xi1>
  %first = vector.constant_mask [1] : vector<2xi1>
  vector.maskedstore %flags[%c2], %first, %ones : memref<4xi1>, vector<2xi1>, vector<2xi1>
  // CHECK-NEXT: 1
  %third = memref.load %flags[%c2] : memref<4xi1>
  vector.print %third : i1
  return
}

func.func private @rows(%c0: index, %c1: index, %c2: index) {
  %start = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xindex>
  %doubled = scf.for %i = %c0 to %c2 step %c1 iter_args(%v = %start) -> vector<2x3xindex> {
    %row = vector.extract %v[%i] : vector<3xindex> from vector<2x3xindex>
    %twice = arith.addi %row, %row : vector<3xindex>
    %next = vector.insert %twice, %v[%i] : vector<3xindex> into vector<2x3xindex>
    scf.yield %next : vector<2x3xindex>
  }
  // CHECK-NEXT: ( ( 2, 4, 6 ), ( 8, 10, 0 ) )
  %changed = vector.insert %c0, %doubled[%c1, %c2] : index into vector<2x3xindex>
  vector.print %changed : vector<2x3xindex>
  // CHECK-NEXT: 10
  %last = vector.extract %changed[1] : vector<3xindex> from vector<2x3xindex>
  %largest = vector.reduction <maxui>, %last, %c2 : vector<3xindex> into index
  vector.print %largest : index
  // CHECK-NEXT: ( 1, 1, 1, 1 )
  %huge = arith.constant 4294967296 : index
  %size = call @opaque(%huge) : (index) -> index
  %mask = vector.create_mask %size : vector<4xi1>
  vector.print %mask : vector<4xi1>
  return
}

func.func private @atomics(%c0: index, %c1: index) {
  %three = arith.constant 3.0 : f32
  %trips = arith.constant 1000000 : index
  %cell = memref.alloca() : memref<f32>
  memref.store %three, %cell[] : memref<f32>
  %0 = memref.atomic_rmw mulf %three, %cell[] : (f32, memref<f32>) -> f32
  %1 = memref.atomic_rmw addf %three, %cell[] : (f32, memref<f32>) -> f32
  %2 = memref.generic_atomic_rmw %cell[] : memref<f32> {
  ^bb0(%old: f32):
    %negated = arith.negf %old : f32
    memref.atomic_yield %negated : f32
  }
  // Without its scope, this would overflow the stack.
  scf.for %i = %c0 to %trips step %c1 {
    memref.alloca_scope {
      %scratch = memref.alloca(%c1) : memref<?x64xf32>
      scf.for %j = %c0 to %c1 step %c1 {
        %copied = memref.atomic_rmw assign %three, %scratch[%j, %j] : (f32, memref<?x64xf32>) -> f32
      }
    }
  }
  // CHECK-NEXT: -12
  %3 = memref.load %cell[] : memref<f32>
  vector.print %3 : f32
  return
}

func.func private @numbers() {
  // CHECK-NEXT: ( 243, -1, 0, 1 )
  %bases = arith.constant dense<[3, -1, 2, 0]> : vector<4xi32>
  %exponents = arith.constant dense<[5, -3, -1, 0]> : vector<4xi32>
  %powers = math.ipowi %bases, %exponents : vector<4xi32>
  vector.print %powers : vector<4xi32>
  // CHECK-NEXT: -1
  %minus_one = arith.constant -1.0 : f32
  %odd = arith.constant 9007199254740993 : i64
  %sign = math.fpowi %minus_one, %odd : f32, i64
  vector.print %sign : f32
  // CHECK-NEXT: 0.25
  %sixteen = arith.constant 16.0 : f16
  %quarter = math.rsqrt %sixteen : f16
  %single = arith.extf %quarter : f16 to f32
  vector.print %single : f32
  // CHECK-NEXT: 1e-20
  %tiny = arith.constant 1.0e-20 : f64
  %small = math.expm1 %tiny : f64
  vector.print %small : f64
  // CHECK-NEXT: ( 2048, -2048, 65504 )
  // CHECK-NEXT: ( 2050, -2048, inf )
  // CHECK-NEXT: ( 2048, -2050, 65504 )
  // CHECK-NEXT: ( 2050, -2050, inf )
  %between = arith.constant dense<[2049.0, -2049.0, 1.0e9]> : vector<3xf32>
  %inward = arith.truncf %between toward_zero : vector<3xf32> to vector<3xf16>
  %up = arith.truncf %between upward : vector<3xf32> to vector<3xf16>
  %down = arith.truncf %between downward : vector<3xf32> to vector<3xf16>
  %away = arith.truncf %between to_nearest_away : vector<3xf32> to vector<3xf16>
  vector.print %inward : vector<3xf16>
  vector.print %up : vector<3xf16>
  vector.print %down : vector<3xf16>
  vector.print %away : vector<3xf16>
  // CHECK-NEXT: 16777216
  %one = arith.constant 1 : i32
  %swapped = call @llvm.bswap.i32(%one) : (i32) -> i32
  vector.print %swapped : i32
  // CHECK-NEXT: done
  vector.print str "done\n"
  return
}

func.func @main() {
  %c0 = index.constant 0
  %c1 = index.constant 1
  %identity = func.constant @opaque : (index) -> index
  %three = index.constant 3
  %two = index.constant 2
  %rounded = index.ceildivs %three, %two
  %c2 = func.call_indirect %identity(%rounded) : (index) -> index
  call @views(%c0, %c1, %c2) : (index, index, index) -> ()
  call @booleans(%c0, %c2) : (index, index) -> ()
  call @rows(%c0, %c1, %c2) : (index, index, index) -> ()
  call @atomics(%c0, %c1) : (index, index) -> ()
  call @numbers() : () -> ()
  return
}
