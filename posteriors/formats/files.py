"""Opening, replacing and sizing files, with errors that name the file."""

import gzip
import importlib
import math
import os
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from posteriors.errors import InputError

type PathLike = str | os.PathLike[str]


def suffix_of(path: Path) -> str:
    """The extension that gives the format, in lower case and without any ``.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def text_size(path: Path) -> int:
    """The bytes in a file; for a gzipped one, about what numbers unpack to."""
    return path.stat().st_size * (3 if path.suffix.lower() == ".gz" else 1)


@contextmanager
def opened(path: Path, mode: str = "rb", **options: Any) -> Iterator[IO[Any]]:
    """Open a file for reading, through gzip if its name says so."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, mode, **options) as file:
            yield file
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {options.get('encoding', 'utf-8').removesuffix('-sig').upper()} text; "
            "save it as UTF-8 (in Excel, 'CSV UTF-8'), or name its encoding"
        ) from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {_reason(error)}") from error


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Report whatever another library raises on a damaged binary file as a fault in the file."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        raise InputError(f"cannot read {path} as {kind}: {_reason(error)}") from error


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a scratch path that takes the place of `path` only if the block finishes."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {target.parent}; create it")
    scratch = target.with_name(f".{os.urandom(6).hex()}{''.join(Path(path).suffixes[-2:])}")
    try:
        scratch.touch()
        if target.is_file():
            shutil.copymode(target, scratch)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {_reason(error)}") from error
    finally:
        scratch.unlink(missing_ok=True)


def optional(module: str, extra: str) -> Any:
    """Import a library that only some formats need."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"this format needs {module.partition('.')[0]}; install it with "
            f"pip install 'bayesdecide[{extra}]'"
        ) from error


def require_memory(size: float, what: str, remedy: str) -> None:
    """Refuse a job that needs more bytes than this process can ever have."""
    if size > (total := _memory_limit()):
        raise InputError(
            f"{what} needs about {size / 1e9:,.1f} GB of memory, but there is only "
            f"{total / 1e9:,.1f} GB; {remedy}"
        )


def _memory_limit() -> float:
    """The least of the machine's memory, a container's share and ``ulimit -v``, where known."""
    if sys.platform == "win32":
        return math.inf
    import resource

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    with suppress(OSError, ValueError):  # the file says "max" if there is no limit
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limit for limit in limits if limit > 0)


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error).partition("\n")[0] or type(error).__name__
