"""Each fault that the run-time checks know gives its message, and the nearest valid input still runs."""

import numpy as np
import pytest

import tierce

STRIDED = "memref<?xf32, strided<[?], offset: ?>>"
COLUMNS = "memref<?x?xf32, strided<[?, 1], offset: ?>>"
ANY = "tensor<?x?xf32>"
MIN = -(2**63)

# Inside each body %m is a memref of 6 elements, %t a tensor of 6, %g a memref of 2x3 and %u a tensor of 2x3.
# A row is the body, an %i that is valid, one that is not, and the message for that.
CASES = {
    "load": ("%0 = memref.load %m[%i] : memref<?xf32>", 5, 6, "'memref.load' op index 6 is out of bounds for dimension 0 of size 6"),
    "store": ("memref.store %f, %g[%c0, %i] : memref<?x?xf32>", 0, -1, "index -1 is out of bounds for dimension 1 of size 3"),
    "atomic": ("%0 = memref.atomic_rmw addf %f, %m[%i] : (f32, memref<?xf32>) -> f32", 5, 9, "index 9 is out"),
    "loop": ("scf.for %j = %c1 to %i step %c2 { memref.store %f, %m[%j] : memref<?xf32> }", 7, 8, "index 7 is out"),
    "empty loop": ("affine.for %j = 9 to %i { affine.store %f, %m[%j] : memref<?xf32> }", 9, 10, "index 9 is out"),
    "guarded": (
        """scf.for %j = %c0 to %i step %c1 { %p = arith.cmpi ne, %j, %c6 : index
           scf.if %p { memref.store %f, %m[%j] : memref<?xf32> } }""", 7, 8, "index 7 is out",
    ),
    "subview": ("%0 = memref.subview %m[2][%i][1] : memref<?xf32> to memref<?xf32, strided<[1], offset: 2>>", 4, 5, "offset 2, size 5 and stride 1 are out"),
    "backwards": (f"%0 = memref.subview %m[%c2][%c2][%i] : memref<?xf32> to {STRIDED}", -2, -3, "stride -3 are out"),
    "wrapping": ("%0 = memref.subview %m[%c0][3][%i] : memref<?xf32> to memref<3xf32, strided<[?], offset: ?>>", 2, MIN, "are out of bounds"),
    "copy": ("%0 = memref.alloca(%i) : memref<?xf32>\n memref.copy %m, %0 : memref<?xf32> to memref<?xf32>", 6, 5, "source has size 6 in dimension 0, but the target has 5"),
    "unranked copy": (
        """%0 = memref.alloca(%i) : memref<?xf32>\n %1 = memref.cast %0 : memref<?xf32> to memref<*xf32>
           memref.copy %m, %1 : memref<?xf32> to memref<*xf32>""", 6, 7, "but the target has 7",
    ),
    "cast": ("%0 = memref.alloca(%i) : memref<?xf32>\n %1 = memref.cast %0 : memref<?xf32> to memref<4xf32>", 4, 3, "source has size 3"),
    "cast stride": (f"%0 = memref.subview %m[%c0][%c2][%i] : memref<?xf32> to {STRIDED}\n %1 = memref.cast %0 : {STRIDED} to memref<?xf32>", 1, 2, "source has stride 2"),
    "cast offset": (f"%0 = memref.subview %m[%i][%c2][%c1] : memref<?xf32> to {STRIDED}\n %1 = memref.cast %0 : {STRIDED} to memref<?xf32>", 0, 2, "source has offset 2"),
    "dim": ("%0 = memref.dim %g, %i : memref<?x?xf32>", 1, 2, "asks for dimension 2, but the rank is 2"),
    "alloc": ("%0 = memref.alloca(%i) : memref<?xf32>", 0, -4, "negative size -4"),
    "huge": ("%0 = memref.alloca(%i, %i) : memref<?x?xf32>", 2, 2**32, "too large to allocate"),
    "expand": ("%0 = memref.expand_shape %m [[0, 1]] output_shape [%i, 2] : memref<?xf32> into memref<?x2xf32>", 3, 4, "of size 6 into 4x2"),
    "collapse": (
        f"""%0 = memref.subview %g[%c0, 0][%c2, %i][1, 1] : memref<?x?xf32> to {COLUMNS}
            %1 = memref.collapse_shape %0 [[0, 1]] : {COLUMNS} into {STRIDED}""", 3, 2, "source has stride 3 in dimension 0",
    ),
    "reshape": (
        """%s = memref.alloca() : memref<1xindex>\n memref.store %i, %s[%c0] : memref<1xindex>
           %0 = memref.reshape %g(%s) : (memref<?x?xf32>, memref<1xindex>) -> memref<?xf32>""", 6, 7, "has 6 elements, but the new shape has 7",
    ),
    "reinterpret": (
        """%0 = memref.alloca() : memref<4xf32>
           %1 = memref.reinterpret_cast %0 to offset: [0], sizes: [%i], strides: [1] : memref<4xf32> to memref<?xf32>""",
        4, 5, "spans the elements 0 to 4 of a buffer of 4",
    ),
    "view": ("%0 = memref.alloca() : memref<16xi8>\n %1 = memref.view %0[%i][] : memref<16xi8> to memref<2xf32>", 8, 12, "needs 8 bytes from byte 12"),
    "dma": (
        """%0 = memref.alloca() : memref<1xi32>
           memref.dma_start %m[%i], %g[%c0, %c0], %c1, %0[%c0] : memref<?xf32>, memref<?x?xf32>, memref<1xi32>""", 5, 6, "op index 6 is out",
    ),
    "affine dma": (
        """%0 = memref.alloca() : memref<1xi32>
           affine.dma_start %m[%i + 1], %g[0, 0], %0[0], %c1 : memref<?xf32>, memref<?x?xf32>, memref<1xi32>""", 4, 5, "op index 6 is out",
    ),
    "division": ("%0 = arith.divui %c6, %i : index", -1, 0, "'arith.divui' op divides by zero"),
    "overflow": ("%n = index.constant -1\n %0 = index.divs %i, %n", MIN + 1, MIN, f"divides {MIN} by -1"),
    "affine division": ("%0 = affine.apply affine_map<(d)[s] -> (d mod s)>(%c6)[%i]", 4, 0, "divides by 0"),
    "step": ("scf.for %j = %c0 to %c2 step %i { }", 1, 0, "has the step 0"),
    "extract": ("%0 = tensor.extract %t[%i] : tensor<?xf32>", 5, 6, "'tensor.extract' op index 6"),
    "insert": ("%0 = tensor.insert %f into %t[%i] : tensor<?xf32>", 0, -1, "'tensor.insert' op index -1"),
    "empty": ("%0 = tensor.empty(%i) : tensor<?xf32>", 0, -1, "negative size -1"),
    "slice": ("%0 = tensor.extract_slice %t[%i][2][1] : tensor<?xf32> to tensor<2xf32>", 4, 5, "offset 5, size 2"),
    "insert slice": ("%0 = tensor.insert_slice %t into %t[0][%i][1] : tensor<?xf32> into tensor<?xf32>", 6, 5, "but the slice has 5"),
    "tensor cast": ("%0 = tensor.splat %f[%i] : tensor<?xf32>\n %1 = tensor.cast %0 : tensor<?xf32> to tensor<2xf32>", 2, 3, "source has size 3"),
    "pad": ("%0 = tensor.pad %t low[%i] high[0] { ^b(%j: index): tensor.yield %f : f32 } : tensor<?xf32> to tensor<8xf32>", 2, 3, "gives size 9"),
    "concat": (f"%0 = tensor.splat %f[%c1, %i] : {ANY}\n %1 = tensor.concat dim(0) %u, %0 : ({ANY}, {ANY}) -> {ANY}", 3, 4, "operand #1 has size 4 in dimension 1"),
    "elementwise": ("%0 = tensor.splat %f[%i] : tensor<?xf32>\n %1 = arith.addf %t, %0 : tensor<?xf32>", 6, 5, "has size 5 in dimension 0"),
    "tensor division": ("%0 = tensor.splat %i : tensor<2xindex>\n %1 = arith.remui %0, %0 : tensor<2xindex>", 1, 0, "divides by zero"),
    "matmul": (
        f"""%0 = tensor.splat %f[%i, %c2] : {ANY}\n %1 = tensor.splat %f[%c2, %c2] : {ANY}
            %2 = linalg.matmul ins(%u, %0 : {ANY}, {ANY}) outs(%1 : {ANY}) -> {ANY}""",
        3, 4, "'linalg.matmul' op operand #1 has size 4 in dimension 0, but operand #0 has size 3 in dimension 1",
    ),
    "convolution": (
        """%0 = tensor.splat %f : tensor<3xf32>\n %1 = tensor.splat %f[%i] : tensor<?xf32>
           %2 = linalg.conv_1d ins(%t, %0 : tensor<?xf32>, tensor<3xf32>) outs(%1 : tensor<?xf32>) -> tensor<?xf32>""",
        4, 5, "index 6 is out of bounds for dimension 0 of operand #0 of size 6",
    ),
    "remainder map": (
        """%0 = tensor.splat %f[%i] : tensor<?xf32>
           %1 = linalg.generic {indexing_maps = [affine_map<(d) -> (d mod 8)>, affine_map<(d) -> (d)>], iterator_types = ["parallel"]}
             ins(%t : tensor<?xf32>) outs(%0 : tensor<?xf32>) { ^b(%x: f32, %y: f32): linalg.yield %x : f32 } -> tensor<?xf32>""",
        6, 9, "index 6 is out",
    ),
    "named division": (
        """%n = arith.index_cast %i : index to i32\n %0 = tensor.splat %n : tensor<2xi32>
           %1 = linalg.div ins(%0, %0 : tensor<2xi32>, tensor<2xi32>) outs(%0 : tensor<2xi32>) -> tensor<2xi32>""", 1, 0, "divides by zero",
    ),
    "pack": (
        """%0 = tensor.empty(%i) : tensor<?x2xf32>
           %1 = linalg.pack %t inner_dims_pos = [0] inner_tiles = [2] into %0 : tensor<?xf32> -> tensor<?x2xf32>""", 3, 2, "packed operand has size 2",
    ),
    "vector load": ("%0 = vector.load %m[%i] : memref<?xf32>, vector<4xf32>", 2, 3, "'vector.load' op index 6"),
    "transfer": ("%0 = vector.transfer_read %t[%i], %f {in_bounds = [true]} : tensor<?xf32>, vector<4xf32>", 2, 3, "index 6"),
    "clipped transfer": ("%0 = vector.transfer_read %t[%i], %f : tensor<?xf32>, vector<4xf32>", 5, -1, "index -1"),
    "prefix mask": ("%k = vector.create_mask %c2 : vector<4xi1>\n vector.maskedstore %m[%i], %k, %v : memref<?xf32>, vector<4xi1>, vector<4xf32>", 4, 5, "index 6"),
    "any mask": ("vector.maskedstore %m[%i], %mask, %v : memref<?xf32>, vector<4xi1>, vector<4xf32>", 3, 4, "index 6"),
    "compress": ("vector.compressstore %m[%i], %mask, %v : memref<?xf32>, vector<4xi1>, vector<4xf32>", 4, 5, "index 6"),
    "gather": (
        """%k = arith.constant dense<[0, 99, -2, 99]> : vector<4xi32>
           %0 = vector.gather %m[%i][%k], %mask, %v : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>""", 2, 1, "index -1",
    ),
    "position": ("%0 = vector.extract %v[%i] : f32 from vector<4xf32>", 3, 4, "position 4 is out"),
    "vector division": ("%0 = vector.from_elements %c1, %i : vector<2xindex>\n %1 = arith.divsi %0, %0 : vector<2xindex>", -1, 0, "divides by zero"),
}  # fmt: skip

PROGRAM = """
func.func @main(%m: memref<?xf32>, %t: tensor<?xf32>, %g: memref<?x?xf32>, %u: tensor<?x?xf32>, %i: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %f = arith.constant 1.0 : f32
  %v = arith.constant dense<1.0> : vector<4xf32>
  %mask = arith.constant dense<[true, false, true, false]> : vector<4xi1>
  BODY
  return
}"""


@pytest.mark.parametrize("backend", ["interp", "cpu"])
@pytest.mark.parametrize("case", CASES)
def test_fault_is_reported(case, backend):
    body, valid, invalid, message = CASES[case]
    module = tierce.parse(PROGRAM.replace("BODY", body))
    if backend == "interp":  # which would otherwise find the faults by itself
        tierce.run_pipeline(module, "generate-runtime-verification")
    function = tierce.compile(module, backend)
    arrays = [np.ones(shape, np.float32) for shape in (6, 6, (2, 3), (2, 3))]
    with pytest.raises(tierce.Error) as raised:
        function(*arrays, invalid)
    assert message in str(raised.value)
    function(*arrays, valid)
