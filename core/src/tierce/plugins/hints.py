"""A name that no plugin lists in; an error out that says which package has it, or what may have been meant."""

from tierce.diagnostics import Error, suggestion
from tierce.plugins.catalog import package_of
from tierce.plugins.listings import Category, Listed, listing, passes
from tierce.plugins.registry import installed


def find(category: Category, name: str, noun: str) -> Listed:
    """The entry of this name. `noun` is what the error calls it."""
    if listed := listing(category).get(name):
        return listed
    hint = missing(category, name) or f"; installed are {', '.join(listing(category)) or 'none'}"
    raise Error(f"unknown {noun} '{name}'{hint}")


def missing(category: Category, name: str) -> str:
    """The end of a message about an unknown name: the package that has it, or else a near name."""
    return absent_package(category, name) or suggestion(name, passes() if category == "passes" else listing(category))


def absent_package(category: str, name: str) -> str:
    """The end of a message that names the package to install, or says why the one that is installed was refused."""
    package = package_of(category, name)
    for each in installed():
        is_holder = each.distribution and each.distribution.name.replace("_", "-") == package
        if each.problem and (each.name == name or is_holder):
            return f"; the plugin '{each.name}' {each.problem}"
    return f"; install the package {package}" if package else ""
