"""`vector.print`, which is how MLIR's test programs print anything at all."""

from tierce import ir
from tierce.dialect import Printer, String, any_of, attribute, optional_attribute, optional_operand
from tierce.interfaces import Effect, Effects
from tierce_vector.dialects.vector.base import AnyVector, Punctuation, dialect


@dialect.op(format="($source^ `:` type($source))? oilist(`str` $string_literal | `punctuation` $punctuation) attr-dict")
class Print(ir.Operation):
    """Prints a number, a vector or a string, and then its punctuation."""

    source = optional_operand(any_of(AnyVector, ir.IntegerType, ir.index, ir.FloatType))
    punctuation = attribute(Punctuation, default="newline")
    string_literal = optional_attribute(String, key="stringLiteral")

    def verify(self) -> None:
        if self.string_literal is not None and (self.source or self.punctuation != "newline"):
            raise self.error("can have neither a source nor punctuation when it prints a string")

    def print(self, printer: Printer) -> None:
        if self.source or self.string_literal is not None:
            super().print(printer)
        else:  # a bare `vector.print` would take the next op's result for its operand
            printer.write(f" punctuation <{self.punctuation}>{printer.attribute_dict(self, ['punctuation'])}")


Effects.register(Print)(lambda op: [Effect("write")])
