"""Expected findings, written as comments on the lines at which they must be reported:

    gpus: 16  # error[quota-exceeded]: needs 16 h100 GPUs

The words after the colon are optional, and must be part of the finding's message or help.
"""

import re

_MARK = re.compile(r"# (error|warning)\[([-a-z]+)\](?:: ([^#]*[^#\s]))?")


def marks_in(text):
    return [
        (number, *mark) for number, line in enumerate(text.split("\n"), 1) for mark in _MARK.findall(line)
    ]


def assert_as_marked(repo, result, prefix=""):
    """In the files whose path starts so, there is one finding for each mark, and no other."""
    paths = [path.relative_to(repo.root).as_posix() for path in repo.root.glob("*/**/*.*") if path.is_file()]
    expected = [
        (path, *mark)
        for path in paths
        if path.startswith(prefix)
        for mark in marks_in((repo.root / path).read_text("utf-8", "replace"))
    ]
    found = [
        (each["file"], each["line"], each["severity"], each["rule"], f"{each['message']}. {each['help']}")
        for each in result.findings
        if each["file"].startswith(prefix)
    ]
    assert sorted(each[:4] for each in found) == sorted(each[:4] for each in expected), found
    for *place, words in expected:
        assert words in "\n".join(text for *other, text in found if other == place)
