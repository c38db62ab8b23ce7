# METADATA
# description: Wording that several rules share.
package lib.text

listing(items) := "none" if {
	count(items) == 0
} else := concat(", ", sort({sprintf("%v", [item]) | some item in items}))
