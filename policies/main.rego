# METADATA
# description: What conftest and the gate evaluate. Ordinary conftest policies join this package.
package main

import data.lib.verdicts

# METADATA
# entrypoint: true
deny_gpuplane contains verdict if {
	count(verdicts.standing) > 0
	not verdicts.published
	some verdict in verdicts.standing
}

deny_gpuplane contains {
	"rule": "policy-data",
	"msg": "data.gpuplane is missing, so nothing can be checked: add -d DIR/ENV/policy-data.json",
} if {
	not data.gpuplane.environment.name
}

warn_gpuplane contains verdict if {
	count(verdicts.standing) > 0
	verdicts.published
	some verdict in verdicts.standing
}

# A published run cannot change, so conftest skips the ordinary rules on it. The gate makes them warnings.
exception contains data.gpuplane.conftestRules if verdicts.published
