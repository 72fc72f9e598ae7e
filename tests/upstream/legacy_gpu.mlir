// RUN: tierce opt %s --split-input-file | FileCheck %s
// RUN: tierce opt %s --split-input-file | mlir-opt --split-input-file

// CHECK: module attributes {gpu.container_module}
// CHECK: gpu.launch_func @kernels::@scale {{.*}} args(%arg1 : f32)
// CHECK: gpu.module @kernels
// CHECK: gpu.func @scale(%{{.*}}: f32) kernel
// CHECK: gpu.thread_id y
// CHECK: gpu.return
// CHECK: func.func @twice
func @host(%n: index, %f: f32) {
  "gpu.launch_func"(%n, %n, %n, %n, %n, %n, %f) {kernel = @scale} : (index, index, index, index, index, index, f32) -> ()
  return
}
func @scale(%f: f32) attributes {gpu.kernel} {
  %0 = "gpu.thread_id"() {dimension = "y"} : () -> index
  %1 = call @twice(%f) : (f32) -> f32
  return
}
func @twice(%f: f32) -> f32 {
  %0 = addf %f, %f : f32
  return %0 : f32
}

// -----

// CHECK: gpu.launch_func @device::@nothing
// CHECK: gpu.module @device
// CHECK: gpu.func @nothing() kernel
module attributes {gpu.container_module} {
  func @host(%n: index) {
    "gpu.launch_func"(%n, %n, %n, %n, %n, %n) {kernel = "nothing", kernel_module = @device} : (index, index, index, index, index, index) -> ()
    return
  }
  module @device attributes {gpu.kernel_module} {
    func @nothing() attributes {gpu.kernel} {
      return
    }
  }
}

// -----

// CHECK-LABEL: func.func @launch
// CHECK: %[[FILL:.*]] = arith.constant 1.23
// CHECK: linalg.fill ins(%[[FILL]] : f32) outs(%arg1
// CHECK: gpu.host_register
// CHECK: gpu.launch
// CHECK: gpu.all_reduce maxnumf %arg2
// CHECK: gpu.shuffle xor
// CHECK: memref.store %{{.*}}, %arg1
// CHECK: gpu.terminator
// CHECK-NOT: mcuMemHostRegisterMemRef1dFloat
func @launch(%n: index, %m: memref<?xf32>, %f: f32) {
  call @mcuMemHostRegisterMemRef1dFloat(%m) : (memref<?xf32>) -> ()
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) args(%out = %m, %x = %f) : memref<?xf32>, f32 {
    %one = constant 1 : i32
    %0 = "gpu.all_reduce"(%x) ({}) {op = "max"} : (f32) -> f32
    %1, %valid = gpu.shuffle %0, %one, %one xor : f32
    store %1, %out[%tx] : memref<?xf32>
    gpu.return
  }
  return
}
func @mcuMemHostRegisterMemRef1dFloat(memref<?xf32>)

// -----

// CHECK: spirv.target_env = #spirv.target_env<#spirv.vce<v1.0, [Shader], []>, #spirv.resource_limits<max_compute_workgroup_invocations = 64
// CHECK: spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [4, 2, 1]>
// CHECK: gpu.all_reduce minsi
module attributes {spv.target_env = #spv.target_env<#spv.vce<v1.0, [Shader], []>,
    {max_compute_workgroup_invocations = 64 : i32, max_compute_workgroup_size = dense<[64, 8, 8]> : vector<3xi32>}>} {
  gpu.module @device {
    gpu.func @kernel(%n: i32) kernel attributes {spv.entry_point_abi = {local_size = dense<[4, 2, 1]> : vector<3xi32>}} {
      %0 = gpu.all_reduce min %n {} : (i32) -> i32
      gpu.return
    }
  }
}

// -----

// CHECK: gpu.module @ended
// CHECK-NEXT: }
gpu.module @ended {
  gpu.module_end
}
