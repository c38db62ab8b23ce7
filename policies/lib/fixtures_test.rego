# METADATA
# description: A context and objects that pass every rule, and ways to vary them. Only tests use this.
package lib.fixtures

gpu_taint := {"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}

spot_taint := {"key": "node.gpu/spot", "operator": "Exists", "effect": "NoSchedule"}

dns := {"to": [{"namespaceSelector": {"matchLabels": {"name": "kube-system"}}}], "ports": [{"port": 53}]}

context := {
	"environment": {"name": "prod", "requireDigests": false},
	"registries": ["ghcr.io/acme"],
	"priorities": {"low": 100, "standard": 500, "high": 501, "serving": 10000},
	"defaultPriority": "standard",
	"argocd": {"namespace": "argocd"},
	"guard": {"namespace": "gpuplane-guard-prod", "role": "gpuplane-submitter.prod"},
	"maxGracePeriod": 900,
	"kinds": {
		"batch/v1": {
			"Job": {
				"resource": "jobs", "queued": [],
				"pods": [{"template": ["spec", "template"]}],
				"suspend": ["spec", "suspend"],
				"ttl": ["spec", "ttlSecondsAfterFinished"], "submit": true,
			},
			"CronJob": {
				"resource": "cronjobs", "queued": ["spec", "jobTemplate"],
				"pods": [{"template": ["spec", "jobTemplate", "spec", "template"]}],
				"suspend": ["spec", "jobTemplate", "spec", "suspend"],
			},
		},
		"apps/v1": {"Deployment": {"resource": "deployments", "queued": [], "pods": [{"template": ["spec", "template"]}]}},
		"example.com/v1": {"Gang": {
			"resource": "gangs", "queued": [],
			"pods": [{"template": ["spec", "leader"]}, {"each": ["spec", "roles"], "template": ["template"]}],
		}},
		"v1": {"Service": {"resource": "services", "queued": [], "pods": [], "submit": true}},
	},
	"types": {
		"training-job": {"lifecycle": "run", "grant": false},
		"inference-service": {"lifecycle": "service", "priority": "serving", "grant": false},
		"manifest": {"lifecycle": "run", "grant": true},
	},
	"traits": {
		"spot-tolerant": {"grant": true, "permits": {"tolerations": [spot_taint]}},
		"run-as-root": {"grant": true, "permits": {"root": true, "capabilities": ["CHOWN"]}},
		"rdma": {"grant": false, "permits": {"capabilities": ["IPC_LOCK"], "networks": true}},
	},
	"hardware": {
		"h100": {"resource": "nvidia.com/gpu", "tolerations": [gpu_taint], "nodeLabels": {}, "packed": true},
		"cpu": {"resource": null, "tolerations": [], "nodeLabels": {}},
	},
	"namespaces": {"nlp-prod": "nlp"},
	"clusterQueues": {"nlp-prod": "nlp"},
	"tenants": {"nlp": {
		"clusterQueue": "nlp-prod",
		"namespace": "nlp-prod", "queue": "nlp-queue", "costCenter": "cc-1", "groups": ["nlp-team"], "types": [],
		"traits": [], "priorities": [], "egress": ["mlflow"], "hardware": ["h100", "cpu"], "podSecurity": "restricted",
		"submit": true, "submitters": ["airflow/worker"],
	}},
	"egress": {
		"mlflow": {"to": [{"namespaceSelector": {"matchLabels": {"name": "mlops"}}}], "ports": [{"port": 5000}]},
		"store": {"to": [{"ipBlock": {"cidr": "192.0.2.0/24"}}]},
	},
	"addons": [],
	"dns": [dns],
	"waivers": [],
	"published": {},
	"conftestRules": [],
}

tenant_labels := {"cost/project": "nlp", "cost/center": "cc-1", "cost/environment": "prod"}

component_labels := object.union(tenant_labels, {
	"cost/component": "sft",
	"gpuplane.dev/name": "sft-ab12cd",
	"gpuplane.dev/type": "training-job",
	"gpuplane.dev/hardware": "h100",
})

container := {
	"name": "main",
	"image": "ghcr.io/acme/train:1.0",
	"resources": {"requests": {"cpu": "1", "memory": "1Gi"}, "limits": {"memory": "1Gi", "nvidia.com/gpu": "1"}},
	"securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
}

template := {
	"metadata": {"labels": component_labels},
	"spec": {
		"serviceAccountName": "workload",
		"automountServiceAccountToken": false,
		"securityContext": {"runAsNonRoot": true, "runAsUser": 1000, "seccompProfile": {"type": "RuntimeDefault"}},
		"tolerations": [gpu_taint],
		"containers": [container],
	},
}

job := {
	"apiVersion": "batch/v1",
	"kind": "Job",
	"metadata": {
		"name": "sft-ab12cd",
		"namespace": "nlp-prod",
		"labels": object.union(component_labels, {
			"kueue.x-k8s.io/queue-name": "nlp-queue",
			"kueue.x-k8s.io/priority-class": "standard.prod",
		}),
	},
	"spec": {"suspend": true, "podReplacementPolicy": "Failed", "template": template},
}

cron_job := {
	"apiVersion": "batch/v1",
	"kind": "CronJob",
	"metadata": {"name": "sft", "namespace": "nlp-prod", "labels": component_labels},
	"spec": {"jobTemplate": {"metadata": {"labels": job.metadata.labels}, "spec": job.spec}},
}

service(spec) := {
	"apiVersion": "v1",
	"kind": "Service",
	"metadata": {"name": "sft-ab12cd", "namespace": "nlp-prod", "labels": component_labels},
	"spec": spec,
}

tenancy(kind, name, fields) := object.union(
	{"kind": kind, "metadata": {"name": name, "namespace": "nlp-prod", "labels": tenant_labels}},
	fields,
)

cluster_wide(kind, name, fields) := object.union({"kind": kind, "metadata": {"name": name}}, fields)

with_labels(labels) := object.union(job, {"metadata": {"labels": labels}})

with_pod_labels(labels) := object.union(job, {"spec": {"template": {"metadata": {"labels": labels}}}})

with_pod(fields) := object.union(job, {"spec": {"template": {"spec": fields}}})

with_container(fields) := with_pod({"containers": [object.union(container, fields)]})

with_image(image) := with_container({"image": image})

with_traits(base, names) := object.union(base, {"metadata": {"annotations": {"gpuplane.dev/traits": names}}})

marks := {"gpuplane.dev/submitted": "true", "gpuplane.dev/name": "run.sft-x7k2p"}

# The object as the guard hands it to the rules.
submitted(item) := object.union(item, {"metadata": {"labels": marks}, "spec": {"template": pods}}) if {
	item.spec.template
	pods := {"metadata": {"labels": marks}}
} else := object.union(item, {"metadata": {"labels": marks}})

hardware_with(fields) := {"hardware": {"h100": fields}}

# The rule's messages alone.
messages(rule, item, changes) := {finding.msg | some finding in whole_findings(rule, item, changes)}

without(path) := json.remove(job, [path])

without_label(key) := without(["metadata", "labels", key])

tenant_with(fields) := {"tenants": {"nlp": fields}}

findings(rule, item) := findings_given(rule, item, {})

# The findings without their paths, which paths_test.rego tests.
findings_given(rule, item, changes) := {object.remove(finding, ["path"]) |
	some finding in whole_findings(rule, item, changes)
} if {
	whole_findings(rule, item, changes)
}

whole_findings(rule, item, changes) := found if {
	changed := object.union(context, changes)
	some group in ["objects", "pods", "submitted"]
	found := data.rules[group][rule].findings with input as item with data.gpuplane as changed
}
