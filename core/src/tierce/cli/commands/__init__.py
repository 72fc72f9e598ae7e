"""The core's own commands. `core_manifest` lists them, as a plugin would list its own."""
