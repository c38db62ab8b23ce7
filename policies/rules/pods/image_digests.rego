# METADATA
# title: Images are pinned where required
# description: >-
#   In an environment with requireDigests, every image has a digest.
# custom:
#   fix: >-
#     Append `@sha256:` and the image's digest, as `gpuplane set TENANT/NAME --tag sha256:DIGEST` does.
package rules.pods.image_digests

import data.lib.images
import data.lib.subject

findings contains {
	"msg": sprintf("%s uses the image %s, and its environment requires a digest", [subject.name, image]),
	"help": "append @sha256: and the image's digest",
	"field": "image",
	"path": path,
} if {
	data.gpuplane.environment.requireDigests
	some image in images.used
	not images.pinned(image)
	some path in images.paths_to(image)
}
