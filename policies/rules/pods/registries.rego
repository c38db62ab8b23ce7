# METADATA
# title: Images come from allowed registries
# description: >-
#   Every image is under one of the Platform's registries, compared by whole path segments. The guard's
#   is the platform team's own choice.
# custom:
#   fix: >-
#     Copy the image to one of the Platform's `registries`, or ask the platform team to add its own.
package rules.pods.registries

import data.lib.images
import data.lib.subject
import data.lib.text

waivable := true

findings contains {
	"msg": sprintf("%s uses the image %s, which is not from an allowed registry", [subject.name, image]),
	"help": sprintf("use one of %s, or have it added to registries under platform/", [_listed]),
	"field": "image",
	"path": path,
} if {
	not subject.is_guard
	some image in images.used
	not _allowed(image)
	some path in images.paths_to(image)
}

_listed := text.listing(data.gpuplane.registries)

_prefixes := [concat("", [trim_suffix(registry, "/"), "/"]) | some registry in data.gpuplane.registries]

_allowed(image) := false if {
	contains(image, "/../")
} else if {
	strings.any_prefix_match(image, _prefixes)
} else if {
	strings.any_prefix_match(concat("", [images.repository(image), "/"]), _prefixes)
}
