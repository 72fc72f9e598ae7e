"""What a program prints is byte for byte what it prints under mlir-runner, but for addresses."""

import re

import tierce
from tierce.testing.upstream import mlir_opt, mlir_runner

# function, memref type, contents
PRINTS = [
    ("printMemrefF32", "2x3x1x3xf32", [[[[0.1 * i, 1e6 + j, -1.5e-7]] for j in range(3)] for i in range(2)]),
    ("printMemrefF64", "5xf64", "[0x7FF8000000000000, 0xFFF8000000000000, 0xFFF0000000000000, -0.0, 123456.7]"),
    ("printMemrefF16", "f16", 0.3),
    ("printMemrefBF16", "1x1xbf16", 0.3),
    ("printMemrefI8", "3xi8", [65, -56, 122]),
    ("printMemrefI16", "2x2xi16", [[1, -2], [3, 4]]),
    ("printMemrefInd", "2xindex", [7, -1]),
    ("printMemrefC32", "2xcomplex<f32>", "[(1.0, -2.5), (0.0, 3.0)]"),
    ("printMemrefShapeI64", "2x3xi64", 1),
    ("printMemref2dF32", "3x2xf32", 2.5),
]


def program():
    head, body = [], []
    for number, (function, type, contents) in enumerate(PRINTS):
        taken = f"memref<{type}>" if "2d" in function else f"memref<*x{re.sub(r'^([0-9]+x)*', '', type)}>"
        head.append(f"memref.global @g{number} : memref<{type}> = dense<{contents}>")
        head.append(f"func.func private @{function}({taken}) attributes {{llvm.emit_c_interface}}")
        body.append(f"%g{number} = memref.get_global @g{number} : memref<{type}>")
        body.append(f"%c{number} = memref.cast %g{number} : memref<{type}> to {taken}")
        body.append(f"call @{function}(%c{number}) : ({taken}) -> ()")
    return f"""{" ".join(head)}
    func.func private @printMemrefVector4x4xf32(memref<1x2xvector<4x4xf32>>) attributes {{llvm.emit_c_interface}}
    func.func @main() {{ {" ".join(body)}
      %v = arith.constant dense<{[[4.0 * i + j for j in range(4)] for i in range(4)]}> : vector<4x4xf32>
      %m = memref.alloca() : memref<1x2xvector<4x4xf32>>
      affine.store %v, %m[0, 0] : memref<1x2xvector<4x4xf32>>
      affine.store %v, %m[0, 1] : memref<1x2xvector<4x4xf32>>
      call @printMemrefVector4x4xf32(%m) : (memref<1x2xvector<4x4xf32>>) -> ()
      vector.print str "text"
      vector.print %v : vector<4x4xf32> punctuation <comma>
      %z = arith.constant dense<-3> : vector<index>
      vector.print %z : vector<index>
      return }}"""


def test_prints_match_upstream(capfdbinary):
    passes = ["--convert-vector-to-scf", "--lower-affine", "--convert-scf-to-cf", "--convert-to-llvm"]
    expected = mlir_runner(mlir_opt(program(), *passes, "--reconcile-unrealized-casts"))
    tierce.compile(program(), "interp")()
    assert re.sub(rb"0x\w+", b"", capfdbinary.readouterr().out) == re.sub(rb"0x\w+", b"", expected)
