// RUN: tierce opt %s --lower-to spirv | FileCheck %s

// The buffer that reports the assertion takes a binding that no other has.
// CHECK: @f_arg_0 bind(0, 2)
// CHECK: @f_arg_1 bind(0, 0)
// CHECK: @f_arg_2 bind(0, 3)
module attributes {gpu.container_module} {
  gpu.module @k {
    gpu.func @f(%a: memref<4xf32> {spirv.interface_var_abi = #spirv.interface_var_abi<(0, 2)>}, %c: memref<4xf32> {spirv.interface_var_abi = #spirv.interface_var_abi<(0, 0)>}) kernel attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [4, 1, 1]>} {
      %i = gpu.thread_id x
      %x = memref.load %a[%i] : memref<4xf32>
      %ok = arith.cmpf oeq, %x, %x : f32
      cf.assert %ok, "nan"
      memref.store %x, %c[%i] : memref<4xf32>
      gpu.return
    }
  }
}
