// RUN: tierce opt %s --convert-gpu-to-nvvm | FileCheck %s
// RUN: tierce opt %s --nvvm-attach-target=chip=sm_86 --convert-gpu-to-nvvm | mlir-opt
// RUN: tierce opt %s --nvvm-attach-target=chip=sm_86 | tierce translate - --to ptx | FileCheck %s --check-prefix=PTX

// PTX: .target sm_86
gpu.module @kernels {
  // CHECK-LABEL: llvm.func @proven
  // CHECK-SAME: nvvm.maxntid = array<i32: 64, 1, 1>
  // CHECK: %[[BLOCK:.*]] = nvvm.read.ptx.sreg.ctaid.x range <i32, 0, 1000>
  // CHECK: llvm.mul %[[BLOCK]], %{{.*}} overflow<nsw> : i32
  // CHECK: llvm.urem {{.*}} : i32
  gpu.func @proven(%out: memref<7xindex>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1000, 1, 1>} {
    %block = gpu.block_id x
    %size = arith.constant 64 : index
    %seven = arith.constant 7 : index
    %start = arith.muli %block, %size : index
    %at = arith.remsi %start, %seven : index
    memref.store %start, %out[%at] : memref<7xindex>
    gpu.return
  }

  // CHECK-LABEL: llvm.func @may_overflow
  // CHECK: llvm.mul {{.*}} : i64
  gpu.func @may_overflow(%out: memref<index>) kernel {
    %block = gpu.block_id x
    %size = arith.constant 64 : index
    %start = arith.muli %block, %size : index
    memref.store %start, %out[] : memref<index>
    gpu.return
  }

  // CHECK-LABEL: llvm.func @exchanges
  // CHECK-COUNT-2: nvvm.shfl.sync down
  // CHECK: nvvm.barrier0
  // CHECK-COUNT-4: nvvm.shfl.sync bfly
  // CHECK-NOT: nvvm.shfl
  gpu.func @exchanges(%x: f64, %out: memref<f64>) kernel attributes {known_block_size = array<i32: 32, 2, 1>} {
    %one = arith.constant 1 : i32
    %width = arith.constant 32 : i32
    %moved, %valid = gpu.shuffle down %x, %one, %width : f64
    gpu.barrier
    %sum = gpu.subgroup_reduce add %moved cluster(size = 4) : (f64) -> f64
    memref.store %sum, %out[] : memref<f64>
    gpu.return
  }

  // Lanes may be missing, so each exchange works out who takes part.
  // CHECK-LABEL: llvm.func @partial_warps
  // CHECK-COUNT-2: nvvm.shfl.sync idx
  // CHECK: nvvm.vote.sync ballot
  // CHECK: nvvm.shfl.sync idx
  // CHECK: llvm.nvvm.activemask
  // CHECK-COUNT-5: nvvm.shfl.sync idx
  gpu.func @partial_warps(%x: f32, %n: i32, %out: memref<f32>) kernel {
    %moved, %valid = gpu.shuffle up %x, %n, %n : f32
    %turned, %inside = gpu.rotate %moved, 3, 8 : f32
    %first = gpu.subgroup_broadcast %turned, first_active_lane : f32
    scf.if %valid {
      %sum = gpu.subgroup_reduce add %first : (f32) -> f32
      memref.store %sum, %out[] : memref<f32>
    }
    gpu.return
  }
}
