// RUN: tierce opt %s --convert-amdgpu-to-rocdl | FileCheck %s
// RUN: tierce opt %s --rocdl-attach-target=chip=gfx1100 | tierce translate - --to amdgcn | FileCheck %s --check-prefix=CODE
// RUN: tierce opt %s --lower-to rocdl | mlir-opt | FileCheck %s --check-prefix=LEVEL

// CODE: amdgcn-amd-amdhsa--gfx1100
// LEVEL: llvm.func @load({{.*}}rocdl.kernel
gpu.module @kernels {
  // CHECK: gpu.func @load
  // CHECK: rocdl.raw.ptr.buffer.load
  // CHECK: memref.store
  gpu.func @load(%m: memref<?xf32>, %out: memref<f32>, %i: i32) kernel {
    %x = amdgpu.raw_buffer_load %m[%i] : memref<?xf32>, i32 -> f32
    memref.store %x, %out[] : memref<f32>
    gpu.return
  }
}
