"""Becomes the command whose words are in a JSON file, after expanding them as Kubernetes would."""

import json
import os
import re
import signal
import sys
from pathlib import Path


def expand(match):
    return b"$" if match[0] == b"$$" else os.environb.get(match[1], match[0])


written = json.loads(Path(sys.argv[1]).read_bytes())
words = [re.sub(rb"\$\$|\$\(([^)]*)\)", expand, word.encode()) for word in written]
# Python ignores these, and the command would inherit that.
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
try:
    os.execvp(words[0], words)
except OSError as error:
    sys.exit(f"gpuplane: cannot start {written[0]}: {error.strerror}")
