# METADATA
# title: Pods meet their namespace's Pod Security level
# description: >-
#   Pods meet the Pod Security Standard that their namespace enforces, whatever their traits permit. Kubernetes
#   would accept the workload, and then refuse each of its pods.
# custom:
#   fix: >-
#     Do without what the finding names, or ask for another `podSecurity` in `tenant.yaml`.
package rules.pods.pod_security

import data.lib.paths
import data.lib.pods
import data.lib.subject
import data.lib.text
import data.lib.traits

# What host-access and privileges refuse is left to them, so that one fault gives one finding.
findings contains object.union(_blame, {
	"msg": sprintf("%s breaks the Pod Security level %s: %s", [subject.name, level, text.listing(breaches)]),
	"help": sprintf("do without, or ask the platform team for `podSecurity: %s` in %s", [_needed, subject.tenant_file]),
	"path": paths.to(_first_pod, []),
}) if {
	level := subject.tenant.podSecurity
	breaches := _breaches(level)
	count(breaches) > 0
}

default _first_pod := {}

_first_pod := pods.specs[0]

_breaches("baseline") := _beyond_baseline

_breaches("restricted") := _beyond_baseline | _beyond_restricted

default _needed := "baseline"

_needed := "privileged" if count(_beyond_baseline) > 0

default _blame := {}

_blame := {"field": "traits", "value": min(names)} if {
	names := {name | some name, permits in _granted; some key in ["root", "capabilities"]; permits[key]}
	count(names) > 0
}

_granted[name] := permits if {
	some name, permits in traits.permits
	not name in traits.ungranted
}

_permitted_capabilities contains name if {
	some name in pods.added_capabilities
	some permits in _granted
	name in permits.capabilities
}

_contexts := [holder.securityContext | some holder in array.concat(pods.specs, pods.containers)]

_beyond_baseline contains sprintf("capability %s", [name]) if {
	some name in _permitted_capabilities
	not name in {
		"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD",
		"NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
	}
}

_beyond_baseline contains key if {
	some context in _contexts
	is_object(context)
	some key in (object.keys(context) & _limited_settings)
	_unsafe(key, context[key])
}

_beyond_baseline contains "appArmorProfile" if {
	some template in pods.templates
	some key, profile in template.metadata.annotations
	startswith(key, "container.apparmor.security.beta.kubernetes.io/")
	is_string(profile)
	not regex.match(`^(runtime/default$|localhost/|$)`, profile)
}

_beyond_baseline contains "a probe or hook with a host" if {
	some container in pods.containers
	some key in (object.keys(container) & {"livenessProbe", "readinessProbe", "startupProbe", "lifecycle"})
	some handler in _handlers(key, container[key])
	some action in ["httpGet", "tcpSocket"]
	handler[action].host != ""
}

_handlers("lifecycle", value) := value

_handlers(key, value) := [value] if key != "lifecycle"

_limited_settings := {"seccompProfile", "appArmorProfile", "procMount", "windowsOptions", "seLinuxOptions", "sysctls"}

_unsafe("seccompProfile", value) if value.type == "Unconfined"

_unsafe("appArmorProfile", value) if value.type == "Unconfined"

_unsafe("procMount", value) if value != "Default"

_unsafe("windowsOptions", value) if value.hostProcess == true

_unsafe("seLinuxOptions", value) if {
	some key in ["user", "role"]
	value[key] != ""
}

_unsafe("seLinuxOptions", value) if {
	label := value.type
	not label in {"", "container_t", "container_init_t", "container_kvm_t", "container_engine_t"}
}

_unsafe("sysctls", value) if {
	some sysctl in value
	not sysctl.name in {
		"kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.ip_local_reserved_ports",
		"net.ipv4.ip_unprivileged_port_start", "net.ipv4.ping_group_range", "net.ipv4.tcp_syncookies",
		"net.ipv4.tcp_fin_timeout", "net.ipv4.tcp_keepalive_intvl", "net.ipv4.tcp_keepalive_probes",
		"net.ipv4.tcp_keepalive_time", "net.ipv4.tcp_rmem", "net.ipv4.tcp_wmem",
	}
}

_beyond_restricted contains "root" if {
	_granted[_].root == true
	pods.may_be_root
}

_beyond_restricted contains "runAsNonRoot is not true" if {
	not pods.may_be_root
	some member in pods.members
	_lacks_non_root(member)
}

_beyond_restricted contains sprintf("capability %s", [name]) if {
	some name in _permitted_capabilities
	name != "NET_BIND_SERVICE"
}

_beyond_restricted contains "capabilities do not drop ALL" if {
	some container in pods.containers
	not _drops_all(container)
}

_beyond_restricted contains "no seccompProfile" if {
	some member in pods.members
	not member.pod.securityContext.seccompProfile.type
	not member.container.securityContext.seccompProfile.type
}

_beyond_restricted contains sprintf("a volume of type %s", [source]) if {
	some pod in pods.specs
	some volume in pod.volumes
	is_object(volume)
	some source in (object.keys(volume) - {
		"name", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image",
		"persistentVolumeClaim", "projected", "secret", "hostPath",
	})
}

_drops_all(container) if "ALL" in container.securityContext.capabilities.drop

_lacks_non_root(member) if pods.setting(member, "runAsNonRoot") != true

# The standard refuses this even where every container overrides it.
_lacks_non_root(member) if member.pod.securityContext.runAsNonRoot == false
