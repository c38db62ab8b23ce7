# METADATA
# description: Where a part of the object is, for a finding's `path`. It is evaluated only once there is a finding.
package lib.paths

# The keys that lead from the object to `part`, such as a container or a pod's spec, followed by `keys`.
to(part, keys) := array.concat(_first(part), keys)

# A part that a rule has put together is nowhere in the object, and its finding must still be given.
_first(part) := [path | some [path, value] in _maps; value == part][0] if {
	is_object(part)
} else := []

_maps := [pair | walk(input, pair); is_object(pair[1])]
