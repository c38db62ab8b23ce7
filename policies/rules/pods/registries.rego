# METADATA
# title: Images come from allowed registries
# description: >-
#   Every image is under one of the Platform's registries, compared by whole path segments.
package rules.pods.registries

import data.lib.images
import data.lib.subject
import data.lib.text

waivable := true

findings contains {
	"msg": sprintf("%s uses the image %s, which is not from an allowed registry", [subject.name, image]),
	"help": sprintf("allowed registries: %s", [text.listing(data.gpuplane.registries)]),
	"field": "image",
	"value": image,
} if {
	some image in images.used
	not _allowed(image)
}

_allowed(image) if {
	not contains(image, "/../")
	path := concat("", [images.repository(image), "/"])
	some registry in data.gpuplane.registries
	startswith(path, concat("", [trim_suffix(registry, "/"), "/"]))
}
