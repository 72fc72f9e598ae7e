// RUN: tierce opt %s --gpu-assert-on-host | FileCheck %s
// RUN: tierce opt %s --gpu-assert-on-host | mlir-opt

module attributes {gpu.container_module} {
  gpu.module @kernels {
    func.func private @positive(%x: i32) {
      %zero = arith.constant 0 : i32
      %holds = arith.cmpi sgt, %x, %zero : i32
      cf.assert %holds, "not positive"
      return
    }
    // CHECK: gpu.func @checked(%{{.*}}: memref<4xi32>, %[[HEADER:.*]]: memref<2xi32>, %{{.*}}: i32) kernel
    // CHECK: scf.if
    // CHECK: memref.store %{{.*}}, %[[HEADER]]
    gpu.func @checked(%a: memref<4xi32>, %x: i32) kernel {
      func.call @positive(%x) : (i32) -> ()
      gpu.return
    }
  }
  // CHECK-LABEL: func.func @main
  // CHECK: %[[PASSED:.*]] = memref.alloc() : memref<2xi32>
  // CHECK: %[[DONE:.*]] = gpu.launch_func async {{.*}} : memref<4xi32>, %[[PASSED]] : memref<2xi32>, %{{.*}} : i32)
  // CHECK-NEXT: gpu.wait [%[[DONE]]]
  // CHECK-NEXT: memref.load %[[PASSED]]
  // CHECK: cf.assert %{{.*}}, "not positive"
  func.func @main(%a: memref<4xi32>, %x: i32) {
    %one = arith.constant 1 : index
    %start = gpu.wait async
    %done = gpu.launch_func async [%start] @kernels::@checked blocks in (%one, %one, %one) threads in (%one, %one, %one)
        args(%a : memref<4xi32>, %x : i32)
    return
  }
}
