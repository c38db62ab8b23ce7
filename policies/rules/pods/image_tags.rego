# METADATA
# title: Images name a version
# description: >-
#   Every image has a digest, or a tag other than latest.
# custom:
#   fix: >-
#     Give the image a tag other than `latest`, or a digest.
package rules.pods.image_tags

import data.lib.images
import data.lib.subject

waivable := true

# Where digests are required, image-digests has the better advice.
findings contains {
	"msg": sprintf("%s uses the image %s, which names no fixed version", [subject.name, image]),
	"help": "give a tag other than latest, or a digest",
	"field": "image",
	"path": path,
} if {
	not data.gpuplane.environment.requireDigests
	some image in images.used
	_floats(image)
	not images.pinned(image)
	some path in images.paths_to(image)
}

_floats(image) if endswith(image, ":latest")

_floats(image) if not regex.match(`^[^@]*:[^:/@]+$`, image)
