"""The child process of a `Compiler`: LLVM IR on standard input in; assembly or object code on standard output out.

A request is a line of JSON with the fields of `Request`. Its answer is a line with the code in base 64.
"""

import json
import sys
from base64 import b64encode
from types import ModuleType
from typing import Literal, NamedTuple

_OPTIMIZATION_LEVEL = 3


class Request(NamedTuple):
    text: str
    triple: str
    chip: str
    features: str = ""
    relocation: Literal["default", "pic"] = "default"
    form: Literal["assembly", "object"] = "assembly"


def _generate(binding: ModuleType, request: Request) -> bytes:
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


def serve(binding: ModuleType) -> None:
    """Answer requests until the input ends. `binding` is llvmlite's, with the options that the target needs."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # an abort is an ordinary outcome here
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    for line in sys.stdin:
        print(b64encode(_generate(binding, Request(*json.loads(line)))).decode(), flush=True)
