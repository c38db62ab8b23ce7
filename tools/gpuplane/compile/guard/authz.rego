# METADATA
# description: >-
#   Anything in the cluster can reach OPA, whose API could also replace the rules. This closes all but three paths.
package system.authz

default allow := false

allow if [input.method, input.path] in {
	["POST", ["v0", "data", "gpuplaneguard", "mutate"]],
	["POST", ["v0", "data", "gpuplaneguard", "validate"]],
	["GET", ["health"]],
}
