"""Everything about a build that is the same for all tenants."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date

from gpuplane.compile.addons.openshift import KUEUE_SETTINGS, for_openshift
from gpuplane.compile.argocd import ArgoObjects
from gpuplane.compile.contracts import check_hardware_settings
from gpuplane.compile.flavors import with_flavor_names
from gpuplane.compile.guard.files import Rules
from gpuplane.compile.guard.objects import guard_manifest, submitting_tenants
from gpuplane.compile.member_limits import member_limits
from gpuplane.compile.operators import operator_manifests
from gpuplane.compile.queues import queues_path, shared_manifest
from gpuplane.compile.retries import has_mutating_policies, retry_policy
from gpuplane.compile.tenancy import member_rules, tenancy_manifest
from gpuplane.gate.policy.context import policy_context
from gpuplane.gate.policy.declared import check_declared
from gpuplane.gate.policy.files import main_rules, plain_rule_id
from gpuplane.gate.policy.kinds import allows_kind
from gpuplane.gate.schemas.pulled import PulledSchemas
from gpuplane.gate.submitting import has_rules_for_submitting
from gpuplane.load.published import read_manifest
from gpuplane.model.capacity import Cohort
from gpuplane.model.catalogue import KINDS_FILE, Catalogue
from gpuplane.model.findings import Finding, Origin
from gpuplane.model.manifests import ARGOCD_FOLDER, Manifest, argocd_path
from gpuplane.model.platform import Cluster, Environment, Settings, Tenant
from gpuplane.model.platform_kinds import ADMISSION_POLICY, MUTATING_POLICY
from gpuplane.model.release import PublishedState
from gpuplane.model.tree import is_file
from gpuplane.model.values import Json, dig
from gpuplane.pipeline.renames import after_renames
from gpuplane.pipeline.sources import Sources


class BuildInputs:
    """The sources, what is published, the date and the options of one build."""

    def __init__(
        self,
        sources: Sources,
        published: Mapping[str, PublishedState | None],
        today: date,
        opa_url: str | None = None,
        with_files: bool = False,
        with_footprints: bool = False,
        is_published: bool = False,
    ) -> None:
        """`published` has an entry for each environment to build. With `is_published`, the platform has passed."""
        published = {
            env: state and after_renames(state, sources.platform) for env, state in published.items()
        }
        self.sources, self.published, self.today, self.opa_url = sources, published, today, opa_url
        self.tree, self.catalogue, self.platform = sources.tree, sources.catalogue, sources.platform
        self.with_files, self.with_footprints = with_files, with_footprints
        self.policies = sources.policies
        self.schemas = PulledSchemas(self.tree, self.platform)
        self.environments = {
            env.name: EnvironmentBuild(self, env, settings)
            for env in filter(None, map(self.platform.environments.get, published))
            if (settings := self.platform.settings) and KINDS_FILE not in self.catalogue.broken
        }
        """The environments to build, less those that errors in the platform keep from being rendered."""
        self.findings = [] if is_published else self._check_declarations()
        """What is wrong with the platform's values for all pods. It is found first, so that no tenant is blamed."""

    def _check_declarations(self) -> list[Finding]:
        """Checks `settings`, `pods` and `namespaceLabels`, and leaves out the environments that have a wrong one."""
        pools = (hardware for hardware in self.platform.hardware.values() if not hardware.cut)
        findings = [
            replace(finding, envs=self._users_of(finding.origin))
            for finding in check_hardware_settings(pools, self.catalogue)
        ]
        self._leave_out(findings)
        contexts = {name: build.context for name, build in self.environments.items()}
        refused = check_declared(self.platform, contexts, self.policies, self.opa_url)
        self._leave_out(refused)
        return findings + refused

    def _users_of(self, place: Origin) -> tuple[str, ...]:
        """Returns the environments whose clusters have the Hardware that is declared in this place."""
        names = {name for name, own in self.platform.hardware.items() if own.origin.shares_document(place)}
        envs = self.platform.environments.values()
        return tuple(env.name for env in envs if any(names & own.nodes.keys() for own in env.clusters))

    def _leave_out(self, findings: Sequence[Finding]) -> None:
        for name in {env for finding in findings for env in finding.envs}:
            self.environments.pop(name, None)


class EnvironmentBuild:
    """One environment in a build. It renders the platform's own objects."""

    def __init__(self, inputs: BuildInputs, env: Environment, settings: Settings) -> None:
        platform, catalogue, published = inputs.platform, inputs.catalogue, inputs.published[env.name]
        if published:
            env = with_flavor_names(env, platform, _published_queues(published, catalogue))
        self.env, self.settings, self._platform, self._catalogue = env, settings, platform, catalogue
        self.cohort = Cohort(platform, env)
        self.context = policy_context(env, platform, settings, catalogue, inputs.policies, inputs.today)
        self._argo = ArgoObjects(env, platform, settings, catalogue)
        self._published = published
        self._published_files = published.tree.entries(f"{ARGOCD_FOLDER}/tenants") if published else {}
        self._policies = inputs.policies
        self._limits_members = allows_kind(inputs.policies, ADMISSION_POLICY)
        # Older policies would refuse the right to cancel.
        self._can_guard = has_rules_for_submitting(inputs.policies)
        self._rules = {
            cluster.name: member_rules(catalogue, cluster, may_cancel=self._can_guard)
            for cluster in env.clusters
        }
        self._corrects_retries = allows_kind(inputs.policies, MUTATING_POLICY)
        self._knows_openshift = allows_kind(inputs.policies, KUEUE_SETTINGS)

    def shared(self) -> list[Manifest]:
        """Renders what belongs to no tenant: Kueue's shared objects, the limits on members, and settings."""
        manifests = []
        for cluster in self.env.clusters:
            manifests.append(shared_manifest(self.env, cluster, self._platform, self.settings))
            if self._limits_members:
                manifests.append(member_limits(self.env, cluster, self._catalogue))
            if self._can_guard and submitting_tenants(self.env, cluster, self._platform):
                manifests.append(self._guard(cluster))
            if self._corrects_retries and has_mutating_policies(cluster):
                manifests.append(retry_policy(self.env, cluster))
            for manifest in operator_manifests(self.env, cluster, self._platform, self._catalogue):
                manifests.append(for_openshift(manifest, cluster) if self._knows_openshift else manifest)
        return [*manifests, *self._argo.shared()]

    def _guard(self, cluster: Cluster) -> Manifest:
        env, platform, catalogue, policies = self.env, self._platform, self._catalogue, self._policies
        context = policy_context(env, platform, self.settings, catalogue, policies, date.min)
        ids = {name: plain_rule_id(name) for name in main_rules(policies)}
        return guard_manifest(env, cluster, platform, catalogue, Rules(policies.files, ids, context))

    def tenancy(self, tenant: Tenant) -> list[Manifest]:
        """Renders a tenant's namespace and queues in each of its clusters, and its Argo CD Applications."""
        # Without a guard nothing is granted. The gate says so once, at `submit`.
        granted = tenant if self._can_guard else replace(tenant, submit=[])
        own = (
            tenancy_manifest(
                granted,
                self.env,
                cluster,
                self._platform,
                self.settings,
                self._catalogue,
                self._rules[cluster.name],
            )
            for cluster in tenant.clusters(self.env)
        )
        return [*own, *self._argo.for_tenant(tenant, self._published_project(tenant.name))]

    def _published_project(self, tenant: str) -> Json:
        """Returns the spec of a tenant's published Argo CD project, or an empty one."""
        if not self._published or self._published_files.get(f"{tenant}.yaml") != "file":
            return {}
        path = argocd_path(tenant)
        project = self._published.tree.read(path).partition(b"\n---\n")[0]
        spec: Json = dig(
            read_manifest(self.env.name, path, project, self._catalogue).objects, (0, "spec"), {}
        )
        return spec


def _published_queues(published: PublishedState, catalogue: Catalogue) -> dict[str, Sequence[Json]]:
    """Reads the flavors and cohorts that are published, by cluster."""
    env, tree = published.release.environment, published.tree
    return {
        cluster: read_manifest(env, path, tree.read(path), catalogue).objects
        for cluster in published.release.clusters
        if is_file(tree, path := queues_path(cluster))
    }
