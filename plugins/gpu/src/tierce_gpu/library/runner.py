"""The functions that upstream's GPU programs declare and expect of their runner: names, and patterns of their types."""

FILLS = {
    **{
        f"fillResource{rank}D{suffix}": element
        for rank in (1, 2, 3)
        for suffix, element in (("Float", "f32"), ("Int", "i32"), ("Int8", "i8"))
    },
    **{f"fill{element.upper()}Buffer{rank}": element for element in ("f32", "i32") for rank in ("", "1D", "2D", "3D")},
}
"""These set every element of a memref. The others give a memref's device address, which is the memref itself."""

SIGNATURES = {
    **{name: rf"\(memref<([\d?]+x)*{element}(, .*)?>, {element}\) -> \(\)" for name, element in FILLS.items()},
    **{
        f"mgpuMemGetDeviceMemRef1d{suffix}": rf"\((memref<[\d?]+x{element}>)\) -> \1"
        for suffix, element in (("Float", "f32"), ("Int32", "i32"))
    },
}
