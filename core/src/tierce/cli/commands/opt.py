"""`tierce opt`: text in, passes run, text out. It takes `mlir-opt`'s flags."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from tierce import plugins
from tierce.bulk import bulk_work
from tierce.cli import flags, streams
from tierce.cli.flags import CommandLine, Flag
from tierce.diagnostics import Error, suggestion
from tierce.ir import Operation
from tierce.manifest import Level
from tierce.pipeline import parse_pipeline, spell_pipeline
from tierce.pipeline.manager import run_pipeline
from tierce.text.files import parse
from tierce.text.printer import PrintOptions, to_text

_MARKER = "// -----"
_WITHOUT_EFFECT = (
    "mlir-disable-threading mlir-print-assume-verified mlir-print-op-on-diagnostic mlir-print-ir-after-failure "
    "mlir-print-stacktrace-on-diagnostic mlir-timing-display"
)
FLAGS = {
    "o": Flag("Where to write, or - for standard output.", "FILE"),
    "pass-pipeline": Flag("Passes to run, as in 'func.func(cse),inline'.", "TEXT"),
    "lower-to": Flag("Work out and run the passes that reach a level, such as llvm or loops.", "LEVEL"),
    "print-pipeline": Flag("Print the passes, one a line, in place of the IR."),
    "split-input-file": Flag(f"Treat the parts between '{_MARKER}', or =MARKER, as files."),
    "allow-unregistered-dialect": Flag("Read ops of unknown dialects."),
    "no-implicit-module": Flag("Take the file's one op as it is, with no module round it."),
    "verify-diagnostics": Flag("Check against expected-* comments."),
    "verify-each": Flag("Verify after each pass. On unless =false."),
    "verify-roundtrip": Flag("Check that both printed forms read back the same."),
    "mlir-print-op-generic": Flag("Print the generic form."),
    "mlir-print-local-scope": Flag("Print no aliases."),
    "mlir-print-debuginfo": Flag("Print locations."),
    "mlir-elide-elementsattrs-if-larger": Flag("Omit constants with more elements.", "N"),
    "mlir-print-elementsattrs-with-hex-if-larger": Flag("Print larger constants in hexadecimal; -1 for none.", "N"),
    "mlir-print-ir-before": Flag("Print the IR before these passes.", "PASSES"),
    "mlir-print-ir-after": Flag("Print the IR after these passes.", "PASSES"),
    "mlir-print-ir-before-all": Flag("Print the IR before each pass."),
    "mlir-print-ir-after-all": Flag("Print the IR after each pass."),
    "mlir-print-ir-after-change": Flag("Of those, print only after a pass that changed it."),
    "mlir-print-ir-module-scope": Flag("Print the whole module, even for a nested pass."),
    "mlir-timing": Flag("Report the time that each pass takes."),
    "show-dialects": Flag("List the dialects and exit."),
    "help": Flag("Show this message and exit."),
    "h": Flag(""),
    "p": Flag("", "TEXT"),
    **dict.fromkeys(_WITHOUT_EFFECT.split(), Flag("")),
}
_HELP = """Usage: tierce opt [OPTIONS] [--PASS ...] [FILE]

  Read MLIR, run passes on it, and print it. FILE is MLIR text, or - for standard input.

  Name passes as flags, in order: --PASS or --PASS='option=value ...'. `tierce passes` lists them.

Options:
"""


def opt(words: Sequence[str]) -> int:
    """Run the command with these arguments, and give its exit status."""
    try:
        line = flags.read(words, FLAGS)
        if line.is_on("help") or line.is_on("h"):
            print(_HELP + flags.describe(FLAGS))
            return 0
        if line.is_on("show-dialects"):
            print(f"Available Dialects: {','.join(sorted(plugins.listing('dialects')))}")
            return 0
        pipelines, options = _pipelines(line), _print_options(line)
        if len(line.files) > 1:
            raise Error(f"expected one input file, but got {', '.join(line.files)}")
    except Error as error:
        print(error, file=sys.stderr)
        return 2
    text, name = streams.read_text(line.files[0] if line.files else "-")
    split, marker, output = (
        bool(line.all("split-input-file")),
        line.last("split-input-file", _MARKER),
        line.last("o", "-"),
    )
    outputs, failed = [], False
    with ExitStack() as stack:
        stack.enter_context(bulk_work())
        _instrument(stack, line, options)
        for chunk, first_line in _chunks(text, marker) if split else [(text, 1)]:
            outputs.append("")
            try:
                with ExitStack() as checks:
                    if line.is_on("verify-diagnostics"):
                        from tierce.cli.expected import expecting

                        checks.enter_context(expecting(chunk, name, first_line))
                    root = _read(chunk, name, first_line, line)
                    done = [text for each in pipelines for text in _run(root, each, line.is_on("verify-each", True))]
                    shown = spell_pipeline(done) if line.is_on("print-pipeline") else to_text(root, options) + "\n"
                    outputs[-1] = shown + "\n"
            except Error as error:
                print(error, file=sys.stderr)
                failed = True
    if not failed or (split and output == "-"):
        streams.write(output, f"{marker}\n".join(outputs))
    return int(failed)


def _run(root: Operation, step: str | Level, verify_each: bool) -> list[str]:
    """Gives the pipelines that were run."""
    if isinstance(step, Level):
        from tierce.pipeline.lowering import lower_to

        return lower_to(root, step.name, verify_each=verify_each)
    run_pipeline(root, step, verify_each=verify_each)
    return [step]


def _pipelines(line: CommandLine) -> list[str | Level]:
    """The text of each `--pass-pipeline` and `--PASS[=options]`, and the level of each `--lower-to`, in order."""
    texts: list[str | Level] = []
    for name, value in line.flags:
        if name in ("pass-pipeline", "p"):
            texts.append(value or "")
        elif name == "lower-to":
            from tierce.pipeline.lowering import find_level

            texts.append(find_level(value or ""))
        elif name == "emit-bytecode":
            raise Error("tierce writes only text; `mlir-opt --emit-bytecode` turns that into bytecode")
        elif name not in FLAGS and (name.startswith("mlir-") or _is_mistyped_flag(name)):
            raise Error(f"unknown flag '--{name}'{suggestion(name, FLAGS)}")
        elif name not in FLAGS:
            texts.append(f"{name}{{{value or ''}}}")
    parse_pipeline(",".join(text for text in texts if isinstance(text, str)))
    return texts


def _is_mistyped_flag(name: str) -> bool:
    passes = plugins.passes()
    is_pass = name in passes or plugins.absent_package("passes", name)
    return not is_pass and "" != suggestion(name, FLAGS) == suggestion(name, [*FLAGS, *passes])


def _print_options(line: CommandLine) -> PrintOptions:
    switches = [line.is_on(f"mlir-print-{name}") for name in ("op-generic", "local-scope", "debuginfo")]
    elide_above = line.integer("mlir-elide-elementsattrs-if-larger")
    hex_above = line.integer("mlir-print-elementsattrs-with-hex-if-larger")
    return PrintOptions(switches[0], switches[1], switches[2], elide_above, hex_above)


def _instrument(stack: ExitStack, line: CommandLine, options: PrintOptions) -> None:
    if not any(name.startswith(("mlir-print-ir-", "mlir-timing")) for name, _ in line.flags):
        return
    from tierce.pipeline.instruments import IRPrinter, PassTimer

    before, after = (
        None if line.is_on(f"{flag}-all") else ",".join(line.all(flag)).split(",")
        for flag in ("mlir-print-ir-before", "mlir-print-ir-after")
    )
    only_changes, whole = line.is_on("mlir-print-ir-after-change"), line.is_on("mlir-print-ir-module-scope")
    stack.enter_context(plugins.registered(IRPrinter(options, before, after, only_changes, whole)))
    if line.is_on("mlir-timing"):
        stack.enter_context(plugins.registered(timer := PassTimer()))
        stack.callback(lambda: print(timer.report(), file=sys.stderr))


def _read(text: str, name: str, first_line: int, line: CommandLine) -> Operation:
    unregistered = line.is_on("allow-unregistered-dialect")
    module = parse(text, name=name, first_line=first_line, allow_unregistered=unregistered)
    if line.is_on("verify-roundtrip"):
        from tierce.text.round_trip import check_round_trip

        check_round_trip(module, unregistered)
    if not line.is_on("no-implicit-module"):
        return module
    ops, written = module.body.block.ops, module.location
    if written and re.compile(r'"?(builtin\.)?module\b').match(written.source.text, written.offset):
        return module
    if len(ops) != 1:
        raise Error(f"the file must hold a single top-level op, but has {len(ops)}", module.location)
    ops[0].detach()
    return ops[0]


def _chunks(text: str, marker: str) -> Iterator[tuple[str, int]]:
    line = 1
    for chunk in re.split(rf"{re.escape(marker)}(?!-)", text):
        yield chunk, line
        line += chunk.count("\n")
