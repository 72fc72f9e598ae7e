// RUN: round-trip %s
// RUN: tierce opt %s --allow-unregistered-dialect | mlir-opt
// RUN: tierce opt %s --allow-unregistered-dialect --mlir-print-op-generic | mlir-opt

module attributes {gpu.container_module, test.mappings = [#gpu.block<x>, #gpu.lane<linear_dim_2>, #gpu.mask<7>,
    #gpu.memory_space<private>, #gpu.loop_dim_map<processor = thread_y, map = (d0) -> (d0 * 2), bound = (d0) -> (d0)>,
    #gpu.kernel_table<[#gpu.kernel_metadata<"k", (i32) -> (), arg_attrs = [{}], metadata = {registers = 3}>]>]} {
  gpu.module @code <#gpu.select_object<1>> {
    gpu.func @matrices(%m: memref<16x16xf16>, %i: index, %h: f16) private(%p : memref<1xf32, 5> {test.note}) kernel {
      %a = gpu.subgroup_mma_load_matrix %m[%i, %i] {leadDimension = 16 : index} : memref<16x16xf16> -> !gpu.mma_matrix<16x16xf16, "AOp">
      %b = gpu.subgroup_mma_constant_matrix %h : !gpu.mma_matrix<16x16xf16, "BOp">
      %c = gpu.subgroup_mma_constant_matrix %h : !gpu.mma_matrix<16x16xf16, "COp">
      %d = gpu.subgroup_mma_compute %a, %b, %c {b_transpose} : !gpu.mma_matrix<16x16xf16, "AOp">, !gpu.mma_matrix<16x16xf16, "BOp"> -> !gpu.mma_matrix<16x16xf16, "COp">
      %e = gpu.subgroup_mma_elementwise negatef %d : (!gpu.mma_matrix<16x16xf16, "COp">) -> !gpu.mma_matrix<16x16xf16, "COp">
      %x = gpu.subgroup_mma_extract_thread_local %e[%i] : !gpu.mma_matrix<16x16xf16, "COp"> -> f16
      %f = gpu.subgroup_mma_insert_thread_local %x, %d[%i] : f16, !gpu.mma_matrix<16x16xf16, "COp"> -> !gpu.mma_matrix<16x16xf16, "COp">
      gpu.subgroup_mma_store_matrix %f, %m[%i, %i] {leadDimension = 16 : index, transpose} : !gpu.mma_matrix<16x16xf16, "COp">, memref<16x16xf16>
      gpu.return
    }
    gpu.func @lanes(%v: vector<2xf32>, %n: i32) kernel {
      %lane = gpu.lane_id upper_bound 32
      %count = gpu.num_subgroups : index
      %cluster = gpu.cluster_block_id z upper_bound 4
      %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
      %r = gpu.subgroup_reduce maximumf %v uniform cluster(size = 4, stride = 2) : (vector<2xf32>) -> vector<2xf32>
      %first = gpu.subgroup_broadcast %n, first_active_lane : i32
      %part = gpu.warp_execute_on_lane_0(%lane)[32] args(%v : vector<2xf32>) -> (vector<2xf32>) {
      ^bb0(%whole: vector<64xf32>):
        gpu.yield %whole : vector<64xf32>
      }
      gpu.return
    }
  }
  gpu.binary @one [#gpu.object<#nvvm.target, "bytes">]
  gpu.binary @two <#gpu.select_object<1>> [#gpu.object<#nvvm.target, properties = {O = 3 : i32}, assembly = "text">,
      #gpu.object<#rocdl.target, kernels = <[#gpu.kernel_metadata<"k", () -> ()>]>, bin = "\00\01">]
  func.func @host(%i: index, %n: i32, %v: vector<2xf32>, %stream: i64) {
    gpu.set_default_device %n
    %m = gpu.alloc host_shared (%i) : memref<?xf32>
    gpu.launch_func <%stream : i64> @code::@lanes clusters in (%n, %n, %n) blocks in (%n, %n, %n) threads in (%n, %n, %n) : i32
      dynamic_shared_memory_size %n args(%v : vector<2xf32>, %n : i32)
    gpu.launch clusters(%a, %b, %c) in (%d = %i, %e = %i, %f = %i) blocks(%g, %h, %j) in (%k = %i, %l = %i, %o = %i)
        threads(%p, %q, %r) in (%s = %i, %t = %i, %u = %i) dynamic_shared_memory_size %n module(@m) function(@f) {
      gpu.printf "%d %d", %a, %u : index, index
      gpu.terminator
    }
    return
  }
}
