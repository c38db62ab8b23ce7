"""`run` builds a Component against what its environment has published, and creates its objects in the cluster."""

import json
import logging
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path

from gpuplane.cluster.connections import Connection, Selection, connect, load_libraries
from gpuplane.engines.parallel import WORKER
from gpuplane.engines.processes import in_background
from gpuplane.live.desired import tenant_state
from gpuplane.live.runs import code_secrets, code_volume
from gpuplane.live.runs.code import MOST_IN_SECRETS, Archive, amount, pack
from gpuplane.live.runs.creation import create_run
from gpuplane.live.runs.draft import DEFAULT_TYPE, Changes, DraftError, Text, drafted, read_component
from gpuplane.live.runs.held import held_command, holding
from gpuplane.live.runs.target import Target, find_target
from gpuplane.live.status.observer import Observer, Query
from gpuplane.live.status.reading import own_user
from gpuplane.load.components import component_named, load_components
from gpuplane.load.overlay import OverlayTree
from gpuplane.load.positions import located
from gpuplane.model import labels
from gpuplane.model.components import Component
from gpuplane.model.errors import OutsideError, RefusalError, UsageError
from gpuplane.model.findings import Finding, has_errors, suggestion
from gpuplane.model.submitted import NAME_PREFIX, Code, Submission
from gpuplane.model.values import Json, ensure
from gpuplane.pipeline.sources import Sources, read_sources
from gpuplane.pipeline.submitted import SubmittedBuild, build_submitted

log = logging.getLogger(__name__)

_SHELL_TIME_LIMIT = "12h"
_OF_THE_POD = ("image", "user", "envVars", "secrets", "volumes", "files")
_LETTERS = "bcdfghjkmnpqrstvwxz23456789"
"""Without vowels, so that no name spells a word."""


@dataclass(frozen=True)
class Request:
    """What to run. With neither a template nor a file, `changes` say it all."""

    changes: Changes
    template: str | None = None
    file: Text | None = None
    code: Path | None = None
    code_volume: str | None = None


@dataclass(frozen=True)
class Prepared:
    """A run that the gate has passed."""

    text: Text
    component: Component
    build: SubmittedBuild
    archive: Archive | None = None
    volume: str | None = None
    """The volume that the code is to go to."""

    @property
    def name(self) -> str:
        return self.component.run_name

    @property
    def code(self) -> Code | None:
        return self.component.submission.code if self.component.submission else None


class Submitter:
    """Submits runs for one tenant in one environment."""

    def __init__(self, root: Path, selection: Selection, tenant: str, fetch: bool, today: date) -> None:
        self.query, self._today = Query(root, selection, tenant, None, fetch), today
        self.desired = tenant_state(root, selection.env, tenant, today, fetch)
        self.env, self.tenant = selection.env, self.desired.platform.tenants[tenant]
        self._connections: dict[str, Connection] = {}

    @cached_property
    def observer(self) -> Observer:
        return Observer(self.query, self._today, self.desired)

    def source(self, request: Request) -> Text:
        """Returns the Component that a request describes."""
        template = self._template(request.template) if request.template else None
        if request.file:
            template = read_component(request.file, self.tenant.name, self.env)
            if not request.changes:
                return request.file
        return drafted(template, request.changes, self.env, self.desired.catalogue)

    def _template(self, name: str) -> Component:
        """Returns a published Component, from whichever environment has it, or else a submitted run's."""
        if found := component_named(self.desired.sources, self.tenant.name, name, self.env):
            return found
        try:
            runs = find_target(self.observer, name).status.runs
        except OutsideError as error:
            own = load_components(self.desired.sources, self.tenant.name, None).components
            help = suggestion(name, {component.name for component in own}, "it has")
            raise OutsideError(
                f"{self.tenant.name} has no Component {name}; {help}\nAn earlier run is read from the cluster: {error}"
            ) from error
        if not (source := labels.annotation(runs[0], labels.SOURCE) if runs else ""):
            raise UsageError(
                f"{name} cannot be a template: another tool sent it, or its source was too long to keep"
            )
        if labels.of(runs[0], labels.CODE):
            log.info("%s had --code. A new run has only the code that it is given.", name)
        return read_component(Text(name, source.encode()), self.tenant.name, self.env)

    def as_shell(self, request: Request) -> Request:
        """Returns the request for one idle pod, with the image, variables and volumes of the request's template."""
        changes, catalogue = request.changes, self.desired.catalogue
        fields: Json = {"nodes": 1, "timeLimit": _SHELL_TIME_LIMIT}
        if request.template:
            template, kind = self._template(request.template), catalogue.types.get(DEFAULT_TYPE)
            wanted = (*_OF_THE_POD, *(("hardware", "gpuMemory") if changes.fields.get("gpus") else ()))
            fields |= {key: template.parameters[key] for key in wanted if key in template.parameters}
            traits = (catalogue.traits[name] for name in template.traits if name in catalogue.traits)
            fitting = (
                trait.name for trait in traits if kind and trait.applies(kind) and not trait.folder_parameter
            )
            fields["traits"] = [{name: template.traits[name]} for name in fitting]
        own = Changes("shell", fields | changes.fields, changes.assignments, held_command())
        return replace(request, changes=own, template=None)

    def prepare(self, request: Request, *, will_connect: bool = True) -> Prepared:
        """Builds a run and packs its code. Raises DraftError if the gate refuses it."""
        if self.desired.published is None:
            raise RefusalError(
                f"{self.env} has published nothing, and a run is built against what it has published"
            )
        if self.env not in self.tenant.submit:
            raise RefusalError(
                f"{self.tenant.name} may not submit to {self.env}, as published there.\n"
                f"Ask the platform team to add {self.env} to submit in {self.tenant.origin.file}, "
                "or write a Component for a pull request with --save."
            )
        text = self.source(request)
        component = read_component(text, self.tenant.name, self.env)
        kind = self.desired.catalogue.types.get(component.type)
        if kind and not kind.chosen_by(component.parameters).ends:
            what = (
                f"without lifecycle: run, a {kind.name}"
                if "run" in kind.other_lifecycles
                else f"the type {kind.name}"
            )
            raise RefusalError(f"{what} is not a run, so it needs a pull request. See --save.")
        archive = pack(request.code) if request.code else None
        is_large = archive and (archive.size > MOST_IN_SECRETS or request.code_volume)
        code = code_secrets.new_code(archive) if archive and not is_large else None
        name = f"{component.name}-{''.join(random.SystemRandom().choices(_LETTERS, k=5))}"
        submission = Submission(name, text.content.decode(errors="replace"), code)
        prepared = self._built(text, replace(component, submission=submission), will_connect)
        if not (archive and is_large):
            return replace(prepared, archive=archive)
        volumes, mounted = prepared.build.volumes, component.parameters.get("volumes")
        volume = code_volume.choose_volume(volumes, request.code_volume, mounted, archive)
        submission = replace(submission, code=Code(f"code-{archive.digest}", claim=volumes[volume].name))
        prepared = self._built(text, replace(component, submission=submission), will_connect)
        return replace(prepared, archive=archive, volume=volume)

    def _built(self, text: Text, component: Component, will_connect: bool) -> Prepared:
        desired, published = self.desired, self.desired.published
        assert published

        def build(sources: Sources) -> SubmittedBuild:
            return build_submitted(sources, published, component, self._today)

        result = None
        if will_connect:
            own = Sources(desired.sources, desired.catalogue, desired.platform, [])
            with in_background(WORKER, lambda: build(own)) as built:
                load_libraries()
                result = built()
        # Borrowing and some policies depend on other tenants, which are read only if it matters.
        if result is None or has_errors(result.findings):
            result = build(read_sources(desired.sources))
        findings: list[Finding] = located(
            OverlayTree(desired.sources, {text.file: text.content}), result.findings
        )
        if has_errors(findings):
            raise DraftError(findings)
        if not self._runs(result.objects):
            raise RefusalError(f"{component.name} has no object that runs once, so it needs a pull request")
        return Prepared(text, component, replace(result, findings=findings))

    def _runs(self, objects: list[Json]) -> list[Json]:
        return [body for body in objects if (kind := self.desired.catalogue.kind_of(body)) and kind.is_run]

    def submit(self, prepared: Prepared, tell: Callable[[str], None]) -> Target:
        """Creates a run with its code. `tell` hears of any wait for a volume."""
        connection = self._connection(str(prepared.build.cluster))
        client, namespace = connection.client, self.tenant.namespace(self.env)
        objects, code, archive = prepared.build.objects, prepared.code, prepared.archive
        own: list[Json] = []
        shared: list[Json] = []
        if code and archive and prepared.volume:
            self._store_on_volume(prepared, tell)
        elif code and archive:
            if stored := code_secrets.stored_code(client, namespace, archive):
                objects = json.loads(json.dumps(objects).replace(code.name, stored.name))
            (shared if stored else own).extend(code_secrets.secrets_of(stored or code, archive, namespace))
        # The guard writes this too. It does not see what an administrator sends.
        user = own_user(client)["username"]
        for body in objects:
            ensure(body, "metadata", "annotations")[labels.SUBMITTED_BY] = user
        runs = self._runs(objects)
        create_run(client, runs, [*own, *(body for body in objects if body not in runs)], shared)
        return Target(
            lambda: self.observer, connection, namespace, prepared.name, f"{NAME_PREFIX}{prepared.name}"
        )

    def _connection(self, cluster: str) -> Connection:
        if cluster not in self._connections:
            if not (found := connect(self.desired.platform, self.query.selection, [cluster])):
                raise UsageError(
                    f"this run's hardware is in {cluster}, not in {self.query.selection.cluster}"
                )
            self._connections[cluster] = found[0]
        return self._connections[cluster]

    def _store_on_volume(self, prepared: Prepared, tell: Callable[[str], None]) -> None:
        code, archive, parameters = prepared.code, prepared.archive, prepared.component.parameters
        assert code and archive
        tell(
            f"The code takes {amount(archive.size)}, so a small run copies it to the volume {prepared.volume}."
        )
        fields: Json = {key: parameters[key] for key in ("image", "user") if key in parameters}
        fields |= {"type": DEFAULT_TYPE, "gpus": 0, "volumes": {prepared.volume: code_volume.MOUNT}}
        try:
            helper = self.prepare(Request(Changes("copy-code", fields, command=held_command())))
        except DraftError as error:
            # The tenant's hardware without GPUs may be in another cluster, or out of the volume's reach.
            reasons = "; ".join(finding.message for finding in error.findings)
            raise RefusalError(f"no small run can copy the code to {prepared.volume}: {reasons}") from None
        target = self.submit(helper, tell)
        with holding(target, tell) as pod:
            kinds = [key for key, kind in self.desired.catalogue.kinds.items() if kind.is_run]
            client = target.connection.client
            runs = (
                run
                for kind in kinds
                if client.serves(*kind)
                for run in client.list(*kind, target.namespace, labels=labels.CODE, metadata_only=True)
            )
            code_volume.store(client, pod, code, archive, {labels.of(run, labels.CODE) for run in runs})
