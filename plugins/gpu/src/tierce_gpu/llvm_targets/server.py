"""The child process of a `Compiler`: LLVM IR on standard input in; assembly or object code on standard output out.

A request is a line of JSON with the fields of `Request`. Its answer is a line with the code in base 64. The
script's arguments are options for LLVM, which hold for a whole process.
"""

import json
import sys
from base64 import b64encode
from typing import Literal, NamedTuple

_OPTIMIZATION_LEVEL = 3


class Request(NamedTuple):
    text: str
    triple: str
    chip: str
    features: str = ""
    relocation: Literal["default", "pic"] = "default"
    form: Literal["assembly", "object"] = "assembly"


def _generate(request: Request) -> bytes:
    from llvmlite import binding

    machine = binding.Target.from_triple(request.triple).create_target_machine(
        request.chip, request.features, _OPTIMIZATION_LEVEL, request.relocation, codemodel="default"
    )
    try:
        module = binding.parse_assembly(f'target datalayout = "{machine.target_data}"\n{request.text}')
        module.verify()
    except RuntimeError as error:
        sys.exit(str(error))
    builder = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(_OPTIMIZATION_LEVEL))
    builder.getModulePassManager().run(module, builder)
    return bytes(machine.emit_object(module) if request.form == "object" else machine.emit_assembly(module).encode())


def _serve(options: list[str]) -> None:
    """Answer requests until the input ends."""
    from llvmlite import binding  # not at the top, as the parent imports `Request` and may never need LLVM

    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # an abort is an ordinary outcome here
    for option in options:
        binding.set_option("tierce", option)
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    for line in sys.stdin:
        print(b64encode(_generate(Request(*json.loads(line)))).decode(), flush=True)


if __name__ == "__main__":
    _serve(sys.argv[1:])
