"""Whether the code in the working folder is the user's own. A dataset never supplies code."""

from collections.abc import Iterable
from pathlib import Path

from nvmelab.model import resources

# Within the working folder: where notebooks, and the modules that they import, are looked for.
CODE_FOLDERS = (Path(), Path("notebooks"))


def dataset_with_code(datasets: Iterable[Path]) -> Path | None:
    """The dataset whose files would be taken for the working folder's code, if there is one."""
    if campaign := resources.campaign_around(Path.cwd()):
        return campaign
    folders = [folder.resolve() for folder in CODE_FOLDERS if folder.is_dir()]
    for dataset in datasets:
        if any(_holds(dataset, folder) or _is_package_in(dataset, folder) for folder in folders):
            return dataset
    return None


def _holds(dataset: Path, folder: Path) -> bool:
    """Whether the dataset holds the folder. Compares files, as one folder can have many paths."""
    return any(dataset.samefile(each) for each in (folder, *folder.parents))


def _is_package_in(dataset: Path, folder: Path) -> bool:
    """Such a dataset would be imported if it had the name of a library that pandas looks for."""
    return any(dataset.glob("__init__.*")) and dataset.resolve().parent.samefile(folder)
