"""`nvmelab describe`"""

from typing import Annotated, Any

import typer

from nvmelab.cli.options import Describe
from nvmelab.cli.output import printable

_HEAD = (
    "Save this as dataset.toml at the top of the folder, or give it to --describe.",
    "Rename a {factor} as you like. {repeat} pools files, and {host} adds them up.",
)


def describe(
    folder: Annotated[
        str, typer.Argument(metavar="FOLDER", help="A folder or archive of results.")
    ],
    describe: Describe = None,
) -> None:
    """Print the dataset.toml that spells out what is inferred from the paths."""
    import msgspec
    import tomlkit

    from nvmelab.datasets.loading import describe_dataset
    from nvmelab.model.tomlfile import readable_toml

    about, inferred = describe_dataset(folder, describe)
    for line in (inferred, *_HEAD):
        print(f"# {printable(line)}")
    print()
    table: dict[str, Any] = msgspec.to_builtins(about)
    entries = tomlkit.aot()
    for rule in table.pop("files", ()):
        entry = tomlkit.table()
        entry["names"] = tomlkit.item(list(rule.pop("names"))).multiline(True)
        if factors := rule.pop("factors", None):
            entry["factors"] = tomlkit.inline_table()
            entry["factors"].update({name: _plain(value) for name, value in factors.items()})
        entry.update(rule)
        entries.append(entry)
    document = tomlkit.document()
    document.update(table | ({"files": entries} if entries else {}))
    print(readable_toml(tomlkit.dumps(document)), end="")


def _plain(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value
