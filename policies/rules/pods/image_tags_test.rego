package rules.pods.image_tags_test

import data.lib.fixtures

test_fixed if {
	every image in ["a/b:1", "a/b:latest-1", "host:5000/b:1", concat("@", ["a/b:latest", _digest])] {
		_found(fixtures.with_image(image)) == set()
	}
}

test_floating if {
	every image in ["a/b", "a/b:latest", "host:5000/b"] {
		_found(fixtures.with_image(image)) == {{
			"msg": sprintf("sft uses the image %s, which names no fixed version", [image]),
			"help": "give a tag other than latest, or a digest",
			"field": "image",
		}}
	}
}

test_left_to_digests if {
	fixtures.findings_given("image_tags", fixtures.with_image("a/b"), {"environment": {"requireDigests": true}}) == set()
}

_digest := "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

_found(item) := fixtures.findings("image_tags", item)
