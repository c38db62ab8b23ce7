"""`make crds`: fetches the files of other projects that crds.txt and real-inputs.txt list.

It uses only the standard library, so it needs no virtual environment.
"""

import os
import sys
import time
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

GITHUB = "https://raw.githubusercontent.com"
FOLDER = Path(__file__).resolve().parents[2] / ".test-data"
ATTEMPTS = 3


@dataclass(frozen=True)
class Pin:
    path: str
    """Where the file is kept, such as crds/lws/NAME.yaml."""
    source: str
    """Where it comes from, as OWNER/REPOSITORY/RELEASE/PATH."""

    def record_in(self, folder):
        """Returns the path of the file that says which source was fetched."""
        return folder / f"{self.path}.source"

    def is_fetched(self, folder):
        record = self.record_in(folder)
        return (folder / self.path).is_file() and record.is_file() and record.read_text() == self.source


def read_pins(name):
    """Lists the files in NAME.txt. A line starts with a folder, or with a file if it gives a new name."""
    pins = []
    for line in Path(__file__).with_name(f"{name}.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            place, repository, release, path = line.split()
            file = place if place.endswith(".yaml") else f"{place}/{Path(path).name}"
            pins.append(Pin(f"{name}/{file}", f"{repository}/{release}/{path}"))
    return pins


def download(url, pause, attempt=1):
    """Returns the whole answer. It tries again after a broken connection or an error of the server."""
    try:
        with urlopen(url, timeout=60) as response:
            return response.read()
    except (OSError, HTTPException) as error:
        is_final = isinstance(error, HTTPError) and error.code < 500 and error.code != 429
        if is_final or attempt == ATTEMPTS:
            sys.exit(f"Cannot fetch {url}: {error}")
    time.sleep(pause * attempt)
    return download(url, pause, attempt + 1)


def fetch(pins, folder, host, pause=2):
    """Fetches each file that is missing or whose pin has changed, and returns how many those were."""
    wanted = [pin for pin in pins if not pin.is_fetched(folder)]
    for pin in wanted:
        content, file = download(f"{host}/{pin.source}", pause), folder / pin.path
        file.parent.mkdir(parents=True, exist_ok=True)
        # In this order, a process that is killed leaves no half file, and no file with another's record.
        unfinished = file.with_name(f".unfinished-{os.getpid()}")
        try:
            unfinished.write_bytes(content)
            pin.record_in(folder).unlink(missing_ok=True)
            unfinished.replace(file)
        finally:
            unfinished.unlink(missing_ok=True)
        pin.record_in(folder).write_text(pin.source)
    return len(wanted)


if __name__ == "__main__":
    listed = [*read_pins("crds"), *read_pins("real-inputs")]
    print(f"Fetched {fetch(listed, FOLDER, GITHUB)} files. {FOLDER.name}/ now has all {len(listed)}.")
