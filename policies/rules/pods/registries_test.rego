package rules.pods.registries_test

import data.lib.fixtures

test_allowed if {
	every image, registry in {
		"ghcr.io/acme/team/train:1": "ghcr.io/acme",
		"ghcr.io/acme/train@sha256:00": "ghcr.io/acme/train",
		"ghcr.io/acme/train:1": "ghcr.io/acme/",
		"registry.local:5000/train": "registry.local:5000",
		"python:3.12": "docker.io/library",
		"docker.io/python:3.12": "docker.io/library/python",
		"vllm/vllm-openai:v1": "docker.io/vllm",
		"index.docker.io/vllm/vllm-openai:v1": "docker.io/vllm",
	} {
		fixtures.findings_given("registries", fixtures.with_image(image), {"registries": [registry]}) == set()
	}
}

test_refused if {
	every image, registry in {
		"ghcr.io/acme-evil/train:1": "ghcr.io/acme",
		"ghcr.io/acme/../evil/train:1": "ghcr.io/acme",
		"ghcr.io.example.com/acme/train:1": "ghcr.io",
		"example.com/ghcr.io/acme/train:1": "ghcr.io/acme",
		"registry.local:5000/train:1": "registry.local",
		"acme/train:1": "ghcr.io/acme",
	} {
		found := fixtures.findings_given("registries", fixtures.with_image(image), {"registries": [registry]})
		found == {_finding(image, registry)}
	}
}

test_no_registries if {
	found := fixtures.findings_given("registries", fixtures.with_image("python:3"), {"registries": []})
	found == {_finding("python:3", "none")}
}

test_image_volume if {
	found := _found(fixtures.with_pod({"volumes": [{"image": {"reference": "example.com/weights:1"}}]}))
	found == {_finding("example.com/weights:1", "ghcr.io/acme")}
}

_finding(image, allowed) := {
	"msg": sprintf("sft uses the image %s, which is not from an allowed registry", [image]),
	"help": sprintf("use one of %s, or have it added to registries under platform/", [allowed]),
	"field": "image",
}

_found(item) := fixtures.findings("registries", item)
