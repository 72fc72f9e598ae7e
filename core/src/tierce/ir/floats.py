"""Binary floating-point formats: Python floats to bit patterns and back, rounding to nearest even."""

import math
import struct
from typing import Literal, NamedTuple

# Which patterns are not finite: IEEE's, only all ones (NaN), only negative zero (NaN), or none.
_Specials = Literal["ieee", "ones", "negative zero", "none"]
_STRUCT = {(5, 10): "<e", (8, 23): "<f", (11, 52): "<d"}


class FloatFormat(NamedTuple):
    exponent_bits: int
    mantissa_bits: int
    bias: int
    specials: _Specials = "ieee"
    signed: bool = True
    explicit_one: bool = False

    @property
    def width(self) -> int:
        return self.signed + self.exponent_bits + self.explicit_one + self.mantissa_bits

    def decode(self, bits: int) -> float:
        """The value of a bit pattern, to the precision of a Python float."""
        if code := _STRUCT.get(self[:2]):
            return float(struct.unpack(code, bits.to_bytes(self.width // 8, "little"))[0])
        negative = self.signed and bits >> (self.width - 1)
        top, full = (1 << self.exponent_bits) - 1, (1 << self.mantissa_bits) - 1
        exponent, mantissa = bits >> (self.mantissa_bits + self.explicit_one) & top, bits & full
        if self.specials == "ieee" and exponent == top:
            magnitude = math.nan if mantissa else math.inf
        elif (self.specials == "ones" and (exponent, mantissa) == (top, full)) or (
            self.specials == "negative zero" and negative and not exponent and not mantissa
        ):
            magnitude = math.nan
        else:
            if exponent or not self.mantissa_bits:
                mantissa += full + 1
            else:
                exponent = 1
            try:
                magnitude = math.ldexp(mantissa, exponent - self.bias - self.mantissa_bits)
            except OverflowError:
                magnitude = math.inf
        return -magnitude if negative else magnitude

    def encode(self, value: float) -> int:
        """The bit pattern nearest to a value."""
        negative = self.signed and math.copysign(1, value) < 0
        fraction = self.mantissa_bits
        ones = (1 << (self.exponent_bits + fraction)) - 1
        infinity = ones >> fraction << fraction
        overflow = infinity if self.specials == "ieee" else ones
        if math.isnan(value):
            magnitude = infinity | 1 << (fraction - 1) if self.specials == "ieee" else ones + 1
        elif math.isinf(value):
            magnitude = overflow + (self.specials != "ieee")
        elif value == 0:
            magnitude = 0
        else:
            lowest = 1 - self.bias if fraction else -self.bias
            exponent = max(math.frexp(value)[1] - 1, lowest)
            steps = round(math.ldexp(abs(value), fraction - exponent))
            magnitude = max(((exponent + self.bias - 1) << fraction) + steps, 0)
        if self.specials == "negative zero" and not 0 < magnitude <= ones:
            return (magnitude > 0) << (self.width - 1)
        if not (math.isnan(value) and self.specials == "ieee"):
            magnitude = min(magnitude, overflow)
        if self.explicit_one:
            exponent, mantissa = divmod(magnitude, 1 << fraction)
            magnitude = (exponent << 1 | (exponent > 0)) << fraction | mantissa
        return negative << (self.width - 1) | magnitude

    def clamp(self, value: float) -> float:
        """An infinity becomes the last finite value on its side if the format has none. Those have at most 8 bits."""
        if self.specials == "ieee" or not math.isinf(value):
            return value
        numbers = [number for number in map(self.decode, range(1 << self.width)) if not math.isnan(number)]
        return max(numbers) if value > 0 else min(numbers)

    def spell(self, bits: int) -> str:
        """Text that reads back as the same bits."""
        value = self.decode(bits)
        if math.isfinite(value):
            digits = 2 + (self.mantissa_bits + 1) * 59 // 196
            for text in (f"{value:.6e}", f"{value:.{digits}G}", f"{value:.16E}"):
                if "." in text and self.encode(float(text)) == bits:
                    return text
        return f"0x{bits:0{(self.width + 3) // 4}X}"


FORMATS = {
    "f16": FloatFormat(5, 10, 15),
    "bf16": FloatFormat(8, 7, 127),
    "tf32": FloatFormat(8, 10, 127),
    "f32": FloatFormat(8, 23, 127),
    "f64": FloatFormat(11, 52, 1023),
    "f80": FloatFormat(15, 63, 16383, explicit_one=True),
    "f128": FloatFormat(15, 112, 16383),
    "f8E5M2": FloatFormat(5, 2, 15),
    "f8E4M3": FloatFormat(4, 3, 7),
    "f8E3M4": FloatFormat(3, 4, 3),
    "f8E4M3FN": FloatFormat(4, 3, 7, "ones"),
    "f8E5M2FNUZ": FloatFormat(5, 2, 16, "negative zero"),
    "f8E4M3FNUZ": FloatFormat(4, 3, 8, "negative zero"),
    "f8E4M3B11FNUZ": FloatFormat(4, 3, 11, "negative zero"),
    "f8E8M0FNU": FloatFormat(8, 0, 127, "ones", signed=False),
    "f6E2M3FN": FloatFormat(2, 3, 1, "none"),
    "f6E3M2FN": FloatFormat(3, 2, 3, "none"),
    "f4E2M1FN": FloatFormat(2, 1, 1, "none"),
}
