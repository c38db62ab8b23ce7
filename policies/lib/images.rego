# METADATA
# description: The images that the object's pods pull, read as a container runtime reads them.
package lib.images

import data.lib.paths
import data.lib.pods

used contains container.image if {
	some container in pods.containers
	is_string(container.image)
}

used contains volume.image.reference if {
	some pod in pods.specs
	some volume in pod.volumes
	is_string(volume.image.reference)
}

# The path of each use of an image. The set is never empty, so that no finding is lost for lack of a path.
paths_to(image) := in_containers | in_volumes if {
	in_containers := {paths.to(container, ["image"]) | some container in pods.containers; container.image == image}
	in_volumes := {paths.to(volume, ["image", "reference"]) |
		some pod in pods.specs
		some volume in pod.volumes
		volume.image.reference == image
	}
	count(in_containers | in_volumes) > 0
} else := {[]}

pinned(image) if regex.match(`@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})$`, image)

# Host and path, with Docker Hub's shorthand spelt out: python:3 is docker.io/library/python.
repository(image) := _qualified(split(regex.replace(image, `(:[^:/@]*)?(@[^/]*)?$`, ""), "/"))

_qualified(parts) := concat("/", ["docker.io/library", parts[0]]) if {
	count(parts) == 1
} else := concat("/", array.concat(["docker.io"], parts)) if {
	not regex.match(`[.:A-Z]|^localhost$`, parts[0])
} else := concat("/", ["docker.io/library", parts[1]]) if {
	parts[0] in {"docker.io", "index.docker.io"}
	count(parts) == 2
} else := concat("/", array.concat(["docker.io"], array.slice(parts, 1, count(parts)))) if {
	parts[0] == "index.docker.io"
} else := concat("/", parts)
