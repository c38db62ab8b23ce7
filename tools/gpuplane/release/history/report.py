"""Formats the result of `history` as text and as JSON."""

from collections.abc import Sequence

from gpuplane.model.values import Json
from gpuplane.release.history.results import History, SourceStatus
from gpuplane.write.terminal import one_line, styled


def history_text(histories: Sequence[History], colour: bool = False) -> str:
    return "\n".join(_environment_text(history, colour) for history in histories)


def _environment_text(history: History, colour: bool) -> str:
    origin = f"promotes from {history.promotes_from}" if history.promotes_from else "follows the main branch"
    state = ", paused by a rollback" if history.paused else "" if history.releases else ", never published"
    width = max((len(_name(source)) for source in history.sources), default=0)
    running, waiting = [], []
    for source in history.sources:
        if source.commit or source.others:
            running.append(
                f"{_name(source):{width}}  {source.commit or '':12.12}  {source.subject}{_notes(source)}"
            )
        if source.waiting:
            waiting.append(f"{_name(source):{width}}  {source.waiting[:12]}  {source.waiting_subject}")
    releases = [
        f"{release.commit[:12]}  {release.time:%Y-%m-%d %H:%M}  {release.title} ({release.author})"
        for release in history.releases
    ]
    sections = {"Runs": running, "Waiting": waiting, "Proposed": history.proposals, "Releases": releases}
    lines = [styled(f"{history.env}: {origin}{state}", "strong", colour)]
    for title, rows in sections.items():
        if rows:
            lines += [f"  {title}:", *(f"    {one_line(text)}" for text in rows)]
    return "\n".join(lines) + "\n"


def _name(source: SourceStatus) -> str:
    return source.name or "(platform)"


def _notes(source: SourceStatus) -> str:
    notes = ["paused"] if source.paused else []
    notes += [f"{source.refused[:12]} was refused"] if source.refused else []
    notes += [f"{name} from {commit[:12] or 'no commit'}" for name, commit in source.others.items()]
    return f" [{'; '.join(notes)}]" if notes else ""


def history_data(histories: Sequence[History]) -> Json:
    return {"environments": list(map(_environment_data, histories))}


def _environment_data(history: History) -> Json:
    return {
        "name": history.env,
        "promotesFrom": history.promotes_from,
        "held": history.paused,
        "platform": next((_source_data(source) for source in history.sources if not source.name), None),
        "tenants": {source.name: _source_data(source) for source in history.sources if source.name},
        "proposals": list(history.proposals),
        "releases": [
            {"commit": past.commit, "time": past.time.isoformat(), "author": past.author, "title": past.title}
            for past in history.releases
        ],
    }


def _source_data(source: SourceStatus) -> Json:
    own = {"refused": source.refused, "held": source.paused, "runs": list(source.runs)} if source.name else {}
    return (
        {"commit": source.commit, "waiting": source.waiting}
        | own
        | ({"others": dict(source.others)} if source.others else {})
    )
