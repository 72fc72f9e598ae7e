// RUN: tierce opt %s | tierce opt | FileCheck %s
// RUN: tierce opt %s | mlir-opt

!matrix = !spirv.matrix<3 x vector<2xf32>>

spirv.module Logical GLSL450 requires #spirv.vce<v1.6, [Shader, Linkage, DotProduct, DotProductInput4x8BitPacked], []> {
  // CHECK: spirv.SpecConstant @rows spec_id(2) = 6 : i32
  // CHECK: spirv.SpecConstantComposite @square (@rows, @rows) : vector<2xi32>
  // CHECK: spirv.GlobalVariable @shape initializer(@square)
  spirv.SpecConstant @rows spec_id(2) = 6 : i32
  spirv.SpecConstantComposite @square (@rows, @rows) : vector<2xi32>
  spirv.GlobalVariable @shape initializer(@square) : !spirv.ptr<vector<2xi32>, Private>

  // CHECK: spirv.func @outside(i32) -> i32 "None" {{.*}}linkage_name = "other", linkage_type = <Import>
  spirv.func @outside(i32) -> i32 "None" attributes {
    linkage_attributes = #spirv.linkage_attributes<linkage_name = "other", linkage_type = <Import>>
  }

  // CHECK-LABEL: spirv.func @products(
  // CHECK: spirv.Transpose {{.*}} -> !spirv.matrix<2 x vector<3xf32>>
  // CHECK: spirv.MatrixTimesVector {{.*}} -> vector<3xf32>
  // CHECK: spirv.VectorShuffle [4 : i32, 0 : i32]
  // CHECK: spirv.GL.FrexpStruct
  // CHECK: spirv.SDot {{.*}}<PackedVectorFormat4x8Bit> : i32 -> i32
  spirv.func @products(%m: !matrix, %v: vector<2xf32>, %n: i32) -> i32 "None" {
    %t = spirv.Transpose %m : !matrix -> !spirv.matrix<2 x vector<3xf32>>
    %p = spirv.MatrixTimesVector %t, %v : !spirv.matrix<2 x vector<3xf32>>, vector<2xf32> -> vector<3xf32>
    %s = spirv.VectorShuffle [4 : i32, 0 : i32] %p, %v : vector<3xf32>, vector<2xf32> -> vector<2xf32>
    %f = spirv.GL.FrexpStruct %s : vector<2xf32> -> !spirv.struct<(vector<2xf32>, vector<2xi32>)>
    %e = spirv.CompositeExtract %f[1 : i32, 0 : i32] : !spirv.struct<(vector<2xf32>, vector<2xi32>)>
    %d = spirv.SDot %n, %e, <PackedVectorFormat4x8Bit> : i32 -> i32
    spirv.ReturnValue %d : i32
  }

  // CHECK-LABEL: spirv.func @choose(
  // CHECK: spirv.SpecConstantOperation wraps "spirv.IMul"
  // CHECK: spirv.Switch {{.*}} [default: ^{{.*}}, -4: ^{{.*}}]
  // CHECK: spirv.FunctionCall @outside
  spirv.func @choose(%n: i32) -> i32 "None" {
    %rows = spirv.mlir.referenceof @rows : i32
    %area = spirv.SpecConstantOperation wraps "spirv.IMul"(%rows, %rows) : (i32, i32) -> i32
    %chosen = spirv.mlir.selection -> i32 {
      spirv.Switch %n : i32, [default: ^merge(%area : i32), -4: ^call]
    ^call:
      %given = spirv.FunctionCall @outside(%n) : (i32) -> i32
      spirv.Branch ^merge(%given : i32)
    ^merge(%value: i32):
      spirv.mlir.merge %value : i32
    }
    spirv.ReturnValue %chosen : i32
  }
}
