"""What a report is made from, and digests that tell when any of it changed. Imports no pandas."""

import hashlib
import os
import re
import stat
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import msgspec

import nvmelab
from nvmelab.datasets.locating import locate
from nvmelab.model import resources
from nvmelab.model.campaign import CAMPAIGN_FILE
from nvmelab.model.errors import InputError
from nvmelab.model.text import decode_text

_LIBRARY = Path(nvmelab.__file__).parent
SAMPLE = "vm-sample"
_COMPARISON = "notebooks/compare.ipynb"
# Beyond this, a file's size and time stand for its content.
_MAX_HASHED_BYTES = 4 << 20
_PACKAGES = re.compile(r"(jinja2|matplotlib|numpy|pandas|papermill|scipy|seaborn|typst)-", re.I)
_IMPORT = re.compile(
    r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|[^\n#;]*)", re.MULTILINE
)


@dataclass(frozen=True, kw_only=True)
class Request:
    """One dataset to report on. `path` is where it lies, and `dataset` is how the user named it."""

    dataset: str
    path: Path
    name: str
    baseline: str = ""
    baseline_path: Path | None = None
    names: tuple[str, ...] = ()
    describe: Path | None = None
    where: tuple[str, ...] = ()
    full: bool = False

    def parameters(self) -> dict[str, object]:
        """Those of every notebook but `out`, and those that a notebook may lack if they are set."""
        optional = {"where": list(self.where), "full": self.full}
        return {
            "dataset": self.dataset,
            "baseline": self.baseline,
            "names": list(self.names),
            "describe": str(self.describe or ""),
            **{name: value for name, value in optional.items() if value},
        }

    def folders(self) -> list[Path]:
        return [path for path in (self.path, self.baseline_path) if path]


class _CellMetadata(msgspec.Struct):
    tags: list[str] = []


class _Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str]
    metadata: _CellMetadata


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


def shipped_datasets() -> list[str]:
    """The published reports, and the sample campaign where there is one."""
    shelf = resources.find_all("data/published", "*")
    sample = [SAMPLE] if resources.find(f"data/{SAMPLE}") else []
    return [path.name for path in shelf if (path / "report.toml").is_file()] + sample


def request_for(
    dataset: str,
    *,
    baseline: str | None = None,
    names: Sequence[str] = (),
    describe: Path | None = None,
    where: Sequence[str] = (),
    full: bool = False,
) -> Request:
    found = locate(dataset, describe)
    return Request(
        dataset=str(Path(dataset)),
        path=found.path,
        name=found.name,
        baseline=baseline or "",
        baseline_path=locate(baseline).path if baseline else None,
        names=tuple(names),
        describe=describe,
        where=tuple(where),
        full=full,
    )


def notebooks_for(request: Request) -> list[Path]:
    """The numbered notebooks, the working folder's among them, and `compare` for a baseline."""
    comparison = resources.find(_COMPARISON) if request.baseline else None
    return resources.find_all("notebooks", "[0-9]*.ipynb") + ([comparison] if comparison else [])


def is_own(notebook: Path) -> bool:
    """Whether the user wrote or changed it. A copy that `nvmelab init` made is still ours."""
    shipped = resources.shipped_root() / "notebooks" / notebook.name
    return not shipped.is_file() or _sources(notebook) != _sources(shipped)


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def file_digest(path: Path) -> str:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            return "not a file"
        if status.st_size > _MAX_HASHED_BYTES:
            return f"{status.st_size} bytes at {status.st_mtime_ns}"
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        return f"unreadable: {error.errno}"


def data_digest(request: Request) -> str:
    """Of the data, of how it is to be read, and of the packages that read it."""
    read = [*request.folders(), *filter(None, [request.describe])]
    return digest(request.parameters(), [list(_tree(path)) for path in read], _environment())


class Code:
    """Digests of notebooks, with the library and the working folder's modules that they import."""

    def __init__(self) -> None:
        self._module = cache(_read_module)
        self.notebook_digest = cache(self._notebook_digest)

    @cached_property
    def layout_digest(self) -> str:
        """Of what turns executed notebooks into a report."""
        return digest(list(_tree(_LIBRARY / "report" / "templates")), self._library_digest)

    @cached_property
    def _library_digest(self) -> str:
        """Of all of it: `import nvmelab` reaches any module, and imports it only when asked."""
        modules = sorted([*_LIBRARY.rglob("*.py"), *_LIBRARY.glob("datasets/*.toml")])
        return digest([(str(one.relative_to(_LIBRARY)), file_digest(one)) for one in modules])

    def _notebook_digest(self, path: Path) -> str:
        sources = _sources(path)
        code = "\n".join(source for kind, source, _ in sources if kind == "code")
        return digest(sources, self._library_digest, self._closure(_imports(code)))

    def _closure(self, modules: Iterable[str]) -> list[tuple[str, str]]:
        found: dict[str, str] = {}
        waiting = list(modules)
        while waiting:
            if (name := waiting.pop()) not in found:
                found[name], imported = self._module(name)
                waiting += [*imported, name.rpartition(".")[0] or name]
        return sorted((name, content) for name, content in found.items() if content)


def _sources(notebook: Path) -> list[tuple[str, str, list[str]]]:
    try:
        cells = msgspec.json.decode(decode_text(notebook.read_bytes()), type=_Notebook).cells
    except msgspec.DecodeError as error:
        raise InputError(f"{notebook}: not a notebook ({error}).") from None
    return [(cell.cell_type, "".join(cell.source), cell.metadata.tags) for cell in cells]


def _read_module(name: str) -> tuple[str, list[str]]:
    """The digest and imports of a module of the working folder. Others have none."""
    roots = [Path(), Path("notebooks")]
    stem = name.replace(".", "/")
    for path in (root / f"{stem}{end}" for root in roots for end in ("/__init__.py", ".py")):
        if os.path.isfile(path):
            text = path.read_text(encoding="utf-8", errors="replace")
            return digest(text), list(_imports(text))
    return "", []


def _imports(source: str) -> Iterator[str]:
    """By pattern, since a cell with magics is not Python. A name too many does no harm."""
    for package, listed in _IMPORT.findall(source):
        yield from filter(None, [package])
        for name in re.findall(r"\w[\w.]*", listed):
            yield f"{package}.{name}" if package else name


def _tree(root: Path) -> Iterator[tuple[str, str]]:
    if not root.is_dir():
        yield root.name, file_digest(root)
    for folder, folders, files in os.walk(root, followlinks=True):
        # As the readers do, follow only a campaign's own links, and enter no hidden folder.
        followed = ("runs", "hosts") if CAMPAIGN_FILE in files else ()
        folders[:] = sorted(
            name
            for name in folders
            if name in followed or not (name.startswith(".") or Path(folder, name).is_symlink())
        )
        for name in sorted(files):
            yield os.path.join(folder[len(str(root)) :], name), file_digest(Path(folder, name))


def _environment() -> list[str]:
    installed = Path(sysconfig.get_path("purelib")).glob("*-info")
    return [sys.version, *sorted(path.name for path in installed if _PACKAGES.match(path.name))]
