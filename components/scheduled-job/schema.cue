package schema

import "gpuplane.dev/catalogue/lib"

#Parameters: {
	lib.#Pod

	// When, in cron's five fields and in quotes, such as "30 2 * * mon-fri"; or @hourly, @daily, @weekly or @monthly.
	schedule!: string
	// The schedule's zone in the tz database, such as Europe/Berlin.
	timeZone: *"Etc/UTC" | string
	// How often each run may fail and start again. Being preempted or drained does not count.
	retries: *2 | int & >=0 & <=1000
	// How long each run may hold its GPUs, counted afresh after a preemption. A run that hung would otherwise stop all later ones.
	timeLimit: *"24h" | lib.#Duration
	// The time between SIGTERM and SIGKILL.
	gracePeriod: *"1m" | lib.#Duration
}
