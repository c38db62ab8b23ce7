"""Turns a proposal into the content of source files."""

import textwrap

from gpuplane.authoring.source_edit import EditError, set_value
from gpuplane.authoring.source_splices import after_key
from gpuplane.importing.results import Proposal, Source
from gpuplane.load.shapes import API_VERSION
from gpuplane.model.errors import RefusalError
from gpuplane.model.tree import SourceTree
from gpuplane.write.yaml_text import scalar

_WIDTH = 110


def proposed_files(proposal: Proposal, tree: SourceTree) -> dict[str, bytes]:
    """Returns each new or edited file. Raises RefusalError if the proposal clashes with the sources."""
    files, clashes = {}, list(proposal.clashes)
    for source in proposal.sources:
        folder, _, name = source.file.rpartition("/")
        if name in tree.entries(folder):
            clashes.append(f"{source.file} exists, and does not declare the {source.kind} {source.name}")
    if clashes:
        advice = "Nothing was written. Change those sources, or import into another --env or --cluster."
        raise RefusalError("\n".join(["the input conflicts with the existing sources:", *clashes, advice]))
    file = ""
    try:
        for source in proposal.sources:
            file = source.file
            files[file] = _commented(source)
        for addition in proposal.additions:
            file = addition.origin.file
            content = files.get(file) or tree.read(file)
            path = ("spec", *addition.path)
            files[file] = set_value(content, addition.origin.document, path, addition.value)
    except (EditError, UnicodeError) as error:
        raise RefusalError(f"{file}: {error}") from None
    return files


def _commented(source: Source) -> bytes:
    head = f"apiVersion: {API_VERSION}\nkind: {source.kind}\nmetadata:\n  name: {scalar(source.name)}\n"
    lines = _comment(source.comments.get("", ""), "")
    comments = {f"  {field}": text for field, text in source.comments.items() if field}
    for line in f"{head}spec:{after_key(source.spec, 0, 2)}\n".split("\n"):
        lines += [*_comment(comments.get(line.partition(":")[0], ""), "  "), line]
    return "\n".join(lines).encode()


def _comment(text: str, indent: str) -> list[str]:
    start, printable = f"{indent}# ", "".join(filter(str.isprintable, text))
    return textwrap.wrap(
        printable, _WIDTH, initial_indent=start, subsequent_indent=start, break_on_hyphens=False
    )
