"""Reports what an import wrote, and every way in which that differs from its input."""

from dataclasses import asdict

from gpuplane.importing.results import ImportResult, Topic
from gpuplane.model.findings import has_errors
from gpuplane.model.values import Json
from gpuplane.write import findings_data, findings_text
from gpuplane.write.terminal import counted, one_line, styled

_TOPICS: dict[Topic, tuple[str, str]] = {
    "broken": ("Already broken", "error"),
    "blocked": ("In the way of your pods", "error"),
    "widened": ("Allows more than before", "warning"),
    "lost": ("Not carried over", "warning"),
    "changed": ("Works differently", "strong"),
    "assumed": ("Assumed", "strong"),
}


def as_json(result: ImportResult) -> Json:
    new = {source.file for source in result.proposal.sources}
    return {
        "environment": result.env,
        "cluster": result.cluster,
        "written": result.written,
        "files": [
            {"path": path, "new": path in new, "content": content.decode(errors="replace")}
            for path, content in sorted(result.files.items())
        ],
        "objects": list(map(asdict, result.proposal.outcomes)),
        "notes": list(map(asdict, result.proposal.notes)),
        "findings": findings_data.records(result.findings),
    }


def as_text(result: ImportResult, colour: bool) -> str:
    became: dict[str, list[str]] = {}
    for outcome in result.proposal.outcomes:
        for document in outcome.became:
            became.setdefault(document, []).append(outcome.subject)
    imported = [f"{name}: {_joined(became[name])}" for name in sorted(became)]
    lines = _section("Imported", "good", imported, colour)
    for topic, (title, style) in _TOPICS.items():
        alike: dict[tuple[str, str], list[str]] = {}
        for note in (note for note in result.proposal.notes if note.topic == topic):
            alike.setdefault((note.field, note.message), []).append(note.subject)
        entries = []
        for (field, message), subjects in alike.items():
            entries += [_joined(subjects) + (f": {field}" if field else ""), f"  {message}"]
        lines += _section(title, style, entries, colour)
    new = {source.file for source in result.proposal.sources}
    paths = [f"{'new   ' if path in new else 'edited'} {path}" for path in sorted(result.files)]
    lines += _section("Files", "strong", paths, colour)
    sections = "".join(f"{line}\n" for line in lines)
    return sections + findings_text.as_text(result.findings, colour) + _last_line(result, colour)


def _section(title: str, style: str, entries: list[str], colour: bool) -> list[str]:
    lines = [f"  {one_line(entry)}" for entry in entries]
    return [styled(title, style, colour), *lines, ""] if lines else []


def _joined(subjects: list[str]) -> str:
    """Joins the names of objects, and names each kind only once."""
    by_kind: dict[str, list[str]] = {}
    for kind, _, name in (subject.partition(" ") for subject in subjects):
        by_kind.setdefault(kind, []).append(name)
    return "; ".join(f"{kind} {', '.join(names)}" for kind, names in by_kind.items())


def _last_line(result: ImportResult, colour: bool) -> str:
    if has_errors(result.findings):
        text = f"Refused, and nothing written: {findings_text.tally(result.findings)}."
        return styled(text, "error", colour) + "\n"
    where = f"environment {result.env} in cluster {result.cluster}"
    if not result.files:
        text = f"Nothing to write: the sources have all that can be imported for {where}."
    elif result.written:
        text = f"Wrote {counted(len(result.files), 'file')} for {where}. Check what was assumed before you publish."
    else:
        text = f"Would write {counted(len(result.files), 'file')} for {where}."
    return styled(text, "good", colour) + "\n"
