"""Download a MovieLens data set. Nothing else in shillscan uses the network."""

import logging
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pooch
import requests

from shillscan.errors import InputError
from shillscan.runs.progress import stage

GROUPLENS = "https://files.grouplens.org/datasets/movielens"


@dataclass(frozen=True)
class DataSet:
    sha256: str
    log: str
    items: str
    users: str | None
    readme: str
    sharing: str


_NO_SHARING = "Don't pass it on without their permission."
DATA_SETS = {
    "ml-100k": DataSet(
        "50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229",
        "u.data",
        "u.item",
        "u.user",
        "README",
        _NO_SHARING,
    ),
    "ml-1m": DataSet(
        "a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20",
        "ratings.dat",
        "movies.dat",
        "users.dat",
        "README",
        _NO_SHARING,
    ),
    "ml-latest-small": DataSet(  # The edition of September 2018.
        "696d65a3dfceac7c45750ad32df2c259311949efec81f0f144fdfb91ebc9e436",
        "ratings.csv",
        "movies.csv",
        None,
        "README.txt",
        "Pass it on only under the same terms.",
    ),
}


@dataclass(frozen=True)
class Fetched:
    """Where a data set's files lie, and its terms in short."""

    folder: Path
    log: Path
    items: Path
    users: Path | None
    terms: list[str]

    def __str__(self) -> str:
        files = {"Log": self.log, "Items": self.items, "Users": self.users}
        return "\n".join([*self.terms, *(f"{k}: {path}" for k, path in files.items() if path)])


def fetch(name: str, *, out: str | os.PathLike[str] = "data", mirror: str | None = None) -> Fetched:
    """Download ml-100k, ml-1m or ml-latest-small, check it, and unpack it into ``out/name``.

    The archive stays in `out`, so a second call needs no network. `mirror` is the address of a
    folder that holds the same archives as GroupLens does.
    """
    if name not in DATA_SETS:
        raise InputError(f"Unknown data set {name!r}. Choose {', '.join(DATA_SETS)}.")
    data_set, folder = DATA_SETS[name], Path(out).expanduser() / name
    archive = folder.with_name(f"{name}.zip")
    try:
        with stage(f"Fetching {name}"):
            _download(f"{(mirror or GROUPLENS).rstrip('/')}/{archive.name}", archive, data_set)
            _unpack(archive)
    except OSError as error:
        raise InputError(f"Can't write to {folder.parent}: {error.strerror or error}.") from None
    terms = [
        f"{name} comes from GroupLens at the University of Minnesota. Their terms, in short:",
        "- Use it for research. Commercial use needs their permission.",
        f"- {data_set.sharing}",
        "- Don't suggest that they endorse your work.",
        "- In publications, cite Harper and Konstan, 2015 (doi:10.1145/2827872).",
        f"The full terms are in {folder / data_set.readme}.",
    ]
    users = folder / data_set.users if data_set.users else None
    return Fetched(folder, folder / data_set.log, folder / data_set.items, users, terms)


def _download(url: str, archive: Path, data_set: DataSet) -> None:
    if archive.exists() and pooch.file_hash(str(archive)) != data_set.sha256:
        raise InputError(
            f"{archive} has the wrong checksum. Move it away, or choose another --out."
        )
    archive.parent.mkdir(parents=True, exist_ok=True)
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        pooch.retrieve(
            url, data_set.sha256, archive.name, archive.parent, downloader=pooch.HTTPDownloader()
        )
    except requests.RequestException as error:
        raise InputError(
            f"Can't download {url}: {_cause(error)}. To do without the network here, download it "
            f"elsewhere, save it as {archive}, and run this again."
        ) from None
    except ValueError:
        raise InputError(
            f"{url} has the wrong checksum, so nothing was kept. The download was damaged or "
            "replaced on the way, or the data set has a new edition."
        ) from None


def _cause(error: requests.RequestException) -> str:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"the server answered {error.response.status_code}"
    if isinstance(error, requests.exceptions.SSLError):
        return "no secure connection was made, so the server's certificate may be invalid"
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return "the server can't be reached, so this machine may be offline"
    if isinstance(error, ValueError):
        return "that isn't an http or https address"
    return "the transfer broke off"


def _unpack(archive: Path) -> None:
    """Pooch's own unpacking would overwrite files that the user has changed."""
    with zipfile.ZipFile(archive) as files:
        for member in files.namelist():
            path = archive.parent / member
            if path.is_file() and path.read_bytes() != files.read(member):
                raise InputError(
                    f"{path} differs from the download. Move it away, or choose another --out."
                )
        files.extractall(archive.parent)
