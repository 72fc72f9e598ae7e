// RUN: tierce opt %s --spirv-lower-abi-attrs | FileCheck %s

// CHECK: #spirv.coop_matrix_props_khr<m_size = 8, n_size = 8, k_size = 16, a_type = f16, b_type = f16, c_type = f32,
// CHECK-DAG: spirv.GlobalVariable @scale_arg_0 bind(1, 4) : !spirv.ptr<!spirv.struct<(f32 [0])>, Uniform>
// CHECK-DAG: spirv.func @scale() "None"
// CHECK-DAG: spirv.EntryPoint "GLCompute" @scale
// CHECK-DAG: spirv.ExecutionMode @scale "LocalSize", 16, 2, 1
module attributes {
  spirv.target_env = #spirv.target_env<#spirv.vce<v1.3, [Shader], []>, #spirv.resource_limits<
    cooperative_matrix_properties_khr = [#spirv.coop_matrix_props_khr<m_size = 8, n_size = 8, k_size = 16,
      a_type = f16, b_type = f16, c_type = f32, result_type = f32, acc_sat = false, scope = <Subgroup>>]>>
} {
  spirv.module Logical GLSL450 {
    spirv.func @scale(%by: f32 {spirv.interface_var_abi = #spirv.interface_var_abi<(1, 4), Uniform>}) "None"
        attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [16, 2]>} {
      %square = spirv.FMul %by, %by : f32
      spirv.Return
    }
  }
}
