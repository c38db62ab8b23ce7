"""Reading the project's Markdown."""

import re

from tests.support.repo import PROJECT

PAGES = sorted(
    path.relative_to(PROJECT).as_posix() for path in (*PROJECT.glob("*.md"), *PROJECT.glob("docs/**/*.md"))
)
_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
_PATH_COMMENT = re.compile(r"(?:#|//) ([-\w/]+\.\w+)\n")
_FIELDS_COMMENT = re.compile(r"# In the spec of (\S+), in (\S+)\n")


def read(page):
    return (PROJECT / page).read_text("utf-8")


def prose(page):
    return _BLOCK.sub("", read(page))


def blocks(page, language):
    return [text for found, text in _BLOCK.findall(read(page)) if found == language]


def files(page):
    """The code blocks that begin with a comment naming their path, by that path."""
    return {match[1]: text for _, text in _BLOCK.findall(read(page)) if (match := _PATH_COMMENT.match(text))}


def fields(page):
    """The YAML blocks that are part of a document's spec, by its file and name."""
    return {
        (match[2], match[1]): text for text in blocks(page, "yaml") if (match := _FIELDS_COMMENT.match(text))
    }
