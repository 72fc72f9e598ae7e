"""The llvm dialect. A pointer is an address in the program's `AddressSpace`, and an array or a struct is a tuple."""
