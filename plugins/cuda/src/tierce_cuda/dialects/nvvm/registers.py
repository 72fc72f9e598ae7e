"""The special registers, and the number of ordinary ones."""

from __future__ import annotations

from tierce import ir
from tierce.dialect import (
    I32,
    Pure,
    attribute,
    optional_attribute,
    result,
    template,
)
from tierce_cuda.dialects.nvvm.base import Instruction, dialect
from tierce_llvm.dialects import llvm


@template(format="(`range` $range^)? attr-dict `:` type($result)")
class Register(Instruction):
    """Reads a special register."""

    range, result = optional_attribute(llvm.ConstantRange), result(ir.IntegerType)


@template(traits=[Pure])
class FixedRegister(Register):
    """Reads a special register that does not change while an invocation runs."""


REGISTERS: dict[str, type[Register]] = {}
"""By their names in PTX, such as `tid.x`."""

for _base, _since, _names in (
    (FixedRegister, 0, "tid.* ntid.* ctaid.* nctaid.* laneid warpsize nwarpid nsmid gridid"),
    (FixedRegister, 0, "lanemask.eq lanemask.le lanemask.lt lanemask.ge lanemask.gt"),
    (FixedRegister, 90, "clusterid.* nclusterid.* cluster.ctaid.* cluster.nctaid.* cluster.ctarank cluster.nctarank"),
    (Register, 0, "warpid smid clock clock64 globaltimer"),
):
    for _name in dict.fromkeys(name.replace("*", axis) for name in _names.split() for axis in "xyz"):
        REGISTERS[_name] = dialect.derive(_base, f"read.ptx.sreg.{_name}", summary=f"Reads the register %{_name}.")
        REGISTERS[_name].since = _since


@dialect.op("setmaxregister", format="$action $reg_count attr-dict")
class SetMaxRegister(Instruction):
    """Changes how many registers each thread of a warpgroup has."""

    needs_warpgroups = True
    reg_count = attribute(I32, key="regCount")
    action = attribute(dialect.enum("action", ["decrease", "increase"], bracketed=False))

    def verify(self) -> None:
        if self.reg_count not in range(24, 257, 8):
            raise self.error("needs a register count that is a multiple of 8 from 24 to 256")
