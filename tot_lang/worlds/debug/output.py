"""What a run of the tests prints. All of it is searched, though only its end is kept."""

import os
import re
from pathlib import Path
from typing import IO

KEPT_BYTES = 1_000_000
MOST_ERRORS = 1_000
_STYLE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|\r")
# What differs from run to run would make the model's prompts differ too.
_NOISE = re.compile(r" in \d+\.\d+s\b| at 0x[0-9a-f]{6,}")
_ERROR = re.compile(
    r"\b(?:\w*(?:Error|Exception)(?=:|$| \[)|(?:error|ERROR|FAIL|panic):|FAILED\b|panicked\b"
    r"|Segmentation fault|Aborted\b).{0,200}",
    re.MULTILINE,
)


class Output:
    def __init__(self, symptom: str, project: Path, folder: Path) -> None:
        self.has_symptom = False
        self.errors: set[str] = set()  # Up to MOST_ERRORS of its error messages.
        self._symptom, self._project, self._folder = symptom, project, folder
        self._tail = bytearray()

    def read(self, stream: IO[bytes]) -> None:
        while chunk := os.read(stream.fileno(), 65_536):
            self._tail += chunk
            if len(self._tail) >= 2 * KEPT_BYTES:
                self._search()  # The kept part is searched twice, so that the cut can split nothing.
                del self._tail[:-KEPT_BYTES]

    def finish(self) -> str:
        """The end of it, as it would be on any copy."""
        self._search()
        return self._forms(self._tail[-KEPT_BYTES:])[-1]

    def _search(self) -> None:
        forms = self._forms(self._tail)
        self.has_symptom |= bool(self._symptom) and any(self._symptom in form for form in forms)
        for error in _ERROR.finditer(forms[-1]):
            if len(self.errors) == MOST_ERRORS:
                break
            self.errors.add(error[0].rstrip())

    def _forms(self, data: bytearray) -> list[str]:
        """As printed, as a terminal shows it, and without what varies. A symptom may be taken from any."""
        printed = data.decode(errors="replace")
        shown = _STYLE.sub("", printed).replace(f"{self._project}{os.sep}", "")
        shown = shown.replace(str(self._project), ".").replace(str(self._folder), "...")
        return [printed, shown, _NOISE.sub("", shown)]
