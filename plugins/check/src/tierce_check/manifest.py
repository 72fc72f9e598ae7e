"""What tierce-check provides, as names and import paths for the plugin registry."""

from tierce.manifest import Entry, hookimpl


@hookimpl
def tierce_commands() -> list[Entry]:
    return [
        Entry("check", "Name the first pass that changes a result", "tierce_check.comparison.command:check"),
        Entry("reduce", "Shrink a file while a command or a check fails", "tierce_check.reduction.command:reduce"),
        Entry("fuzz", "Try back ends, passes and readers on generated inputs", "tierce_check.fuzzing.command:fuzz"),
    ]
