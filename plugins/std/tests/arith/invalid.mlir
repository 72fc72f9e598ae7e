// RUN: tierce opt %s --split-input-file --verify-diagnostics

func.func @f(%a: i32, %x: f32) {
  // expected-error @+1 {{must be wider than the operand}}
  %0 = arith.extsi %a : i32 to i16
  return
}

// -----

func.func @f(%a: tensor<?xi8>) {
  // expected-error @+1 {{same dimensions}}
  %0 = arith.extui %a : tensor<?xi8> to tensor<4xi32>
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{exactly one must hold index}}
  %0 = arith.index_cast %a : i32 to i64
  return
}

// -----

func.func @f(%a: f32) {
  // expected-error @+1 {{as wide as}}
  %0 = arith.bitcast %a : f32 to i64
  return
}

// -----

func.func @f(%a: f32) {
  // expected-error @+1 {{must be signless-integer or index-like}}
  %0 = arith.addi %a, %a : f32
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{must be signless}}
  %0 = arith.constant 1 : ui8
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{unless it's a vector splat}}
  %0 = arith.constant dense<[1, 2]> : vector<[2]xi8>
  return
}

// -----

func.func @f(%a: vector<2xi1>, %x: vector<3xf32>) {
  // expected-error @+1 {{same shape}}
  %0 = arith.select %a, %x, %x : vector<2xi1>, vector<3xf32>
  return
}
