// RUN: tierce opt %s --split-input-file --convert-spirv-to-llvm --verify-diagnostics | FileCheck %s
// RUN: tierce opt %s --split-input-file --convert-spirv-to-llvm=client-api=Vulkan --verify-diagnostics | mlir-opt --split-input-file

// CHECK-DAG: llvm.mlir.global external @data() {{.*}} : !llvm.array<72 x i8>
// CHECK-DAG: llvm.mlir.global private @tile({{.*}}addr_space = 3
spirv.module Logical GLSL450 {
  spirv.GlobalVariable @id built_in("GlobalInvocationId") : !spirv.ptr<vector<3xi32>, Input>
  spirv.GlobalVariable @data bind(0, 0) : !spirv.ptr<!spirv.struct<(f32 [0], !spirv.array<4 x f32, stride=16> [8])>, StorageBuffer>
  spirv.GlobalVariable @tile : !spirv.ptr<f32, Workgroup>
  spirv.SpecConstant @scale = 2.5 : f32

  // CHECK-LABEL: llvm.func @main()
  spirv.func @main() "None" {
    // CHECK: llvm.call @tierce_grid.group_id.x()
    // CHECK: llvm.call @tierce_grid.local_id.x()
    %ids = spirv.mlir.addressof @id : !spirv.ptr<vector<3xi32>, Input>
    %all = spirv.Load "Input" %ids : vector<3xi32>
    %i = spirv.CompositeExtract %all[0 : i32] : vector<3xi32>
    %one = spirv.Constant 1 : i32
    %data = spirv.mlir.addressof @data : !spirv.ptr<!spirv.struct<(f32 [0], !spirv.array<4 x f32, stride=16> [8])>, StorageBuffer>
    // CHECK: llvm.mlir.constant(8 : i64)
    // CHECK: llvm.getelementptr {{.*}} !llvm.array<16 x i8>
    %place = spirv.AccessChain %data[%one, %i] : !spirv.ptr<!spirv.struct<(f32 [0], !spirv.array<4 x f32, stride=16> [8])>, StorageBuffer>, i32, i32 -> !spirv.ptr<f32, StorageBuffer>
    %x = spirv.Load "StorageBuffer" %place : f32
    // CHECK: llvm.mlir.constant(2.500000e+00 : f32)
    %scale = spirv.mlir.referenceof @scale : f32
    %y = spirv.FMul %x, %scale : f32
    // CHECK: llvm.call @tierce_grid.reduce.fadd.f32(
    %sum = spirv.GroupNonUniformFAdd <Subgroup> <Reduce> %y : f32 -> f32
    %first = spirv.IEqual %i, %one : i32
    // CHECK: llvm.cond_br
    spirv.mlir.selection {
      spirv.BranchConditional %first, ^then, ^merge
    ^then:
      // CHECK: llvm.store
      %tile = spirv.mlir.addressof @tile : !spirv.ptr<f32, Workgroup>
      spirv.Store "Workgroup" %tile, %sum : f32
      spirv.Branch ^merge
    ^merge:
      spirv.mlir.merge
    }
    // CHECK: llvm.call @tierce_grid.barrier()
    spirv.ControlBarrier <Workgroup>, <Workgroup>, <AcquireRelease|WorkgroupMemory>
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @main, @id
}

// -----

spirv.module Logical GLSL450 {
  spirv.func @whole(%x: f32) -> f32 "None" {
    // expected-error @+1 {{can be lowered to LLVM only for a subgroup}}
    %sum = spirv.GroupFAdd <Workgroup> <Reduce> %x : f32
    spirv.ReturnValue %sum : f32
  }
}

// -----

spirv.module Physical64 OpenCL {
  // CHECK-LABEL: llvm.func @copy(
  // CHECK: llvm.load volatile
  // CHECK: llvm.store volatile
  spirv.func @copy(%to: !spirv.ptr<f32, CrossWorkgroup>, %from: !spirv.ptr<f32, CrossWorkgroup>) "None" {
    spirv.CopyMemory "CrossWorkgroup" %to, "CrossWorkgroup" %from ["Volatile"] : f32
    spirv.Return
  }
}

// -----

spirv.module Physical64 OpenCL {
  spirv.func @erf(%x: f64) -> f64 "None" {
    // expected-error @+1 {{needs the C library's erf, but the module has another symbol of that name}}
    %y = spirv.CL.erf %x : f64
    spirv.ReturnValue %y : f64
  }
}
