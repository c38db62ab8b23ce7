# METADATA
# description: Wording that several rules share.
package lib.text

listing(items) := "none" if {
	count(items) == 0
} else := concat(", ", sort({sprintf("%v", [item]) | some item in items}))

# A number of seconds as the sources write it, such as 1h30m.
duration(seconds) := concat("", [sprintf("%d%s", [amount, unit]) |
	some [unit, size, next] in [["d", 86400, 1000000000000], ["h", 3600, 86400], ["m", 60, 3600], ["s", 1, 60]]
	amount := floor((floor(seconds) % next) / size)
	amount > 0
])
