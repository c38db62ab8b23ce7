package rules.pods.image_digests_test

import data.lib.fixtures

test_not_required if _found(fixtures.job) == set()

test_pinned if _required("a/b@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef") == set()

test_tag_or_short_digest if {
	every image in ["a/b:1", "a/b@sha256:0123"] {
		_required(image) == {{
			"msg": sprintf("sft uses the image %s, and its environment requires a digest", [image]),
			"help": "append @sha256: and the image's digest",
			"field": "image",
		}}
	}
}

_required(image) := fixtures.findings_given("image_digests", fixtures.with_image(image), _strict)

_strict := {"environment": {"requireDigests": true}}

_found(item) := fixtures.findings("image_digests", item)
