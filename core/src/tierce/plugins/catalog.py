"""Which first-party package holds a name. It tells users what to install, and settles rival claims."""

from functools import cache


@cache
def packages() -> dict[str, dict[str, list[str]]]:
    import tomllib
    from importlib.resources import files

    return tomllib.loads(files("tierce.plugins").joinpath("catalog.toml").read_text(encoding="utf-8"))


def package_of(category: str, name: str) -> str | None:
    return next((package for package, held in packages().items() if name in held.get(category, ())), None)


def is_first_party(package: str) -> bool:
    return package.replace("_", "-") in packages()
