"""The parameters that several commands take, as Typer annotations. Plugins' commands use them too."""

from typing import Annotated, Literal

import typer

InputFile = Annotated[str, typer.Argument(metavar="FILE", help="MLIR text, or - for standard input.")]
OutputFile = Annotated[str, typer.Option("-o", metavar="FILE", help="Where to write, or - for standard output.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Chip = Annotated[str | None, typer.Option(metavar="NAME", help="The processor to write target code for.")]
EntryName = Annotated[str, typer.Option("-e", "--entry", metavar="NAME", help="The function to run.")]
Inputs = Annotated[list[str] | None, typer.Option("--input", metavar="X", help="An argument: a .npy file or a number.")]
StrictFp = Annotated[bool, typer.Option("--strict-fp", help="Neither fuse nor reorder float ops.")]
Unchecked = Annotated[bool, typer.Option("--unchecked", help="Leave out the run-time checks.")]
Threads = Annotated[int | None, typer.Option(min=1, help="By default, one for each usable CPU.")]
Processor = Annotated[str | None, typer.Option(metavar="NAME", help="The processor to compile for.")]
Precision = Annotated[Literal["f32", "bf16"], typer.Option(help="What f32 contractions may round to.")]
