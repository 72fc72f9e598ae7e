// RUN: tierce translate %s --to ptx --chip sm_90 | FileCheck %s
// RUN: not tierce translate %s --to ptx --chip sm_80 2>&1 | FileCheck %s --check-prefix=OLD

// OLD: needs sm_90, but this is sm_80
gpu.module @kernels {
  // CHECK-DAG: %clusterid.x
  // CHECK-DAG: %cluster_nctaid.y
  gpu.func @position(%out: memref<?xindex>) kernel {
    %cluster = gpu.cluster_id x
    %size = gpu.cluster_dim_blocks y
    memref.store %size, %out[%cluster] : memref<?xindex>
    gpu.return
  }
}
