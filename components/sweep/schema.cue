package schema

import "gpuplane.dev/catalogue/lib"

#Trials: =~"^(0|[1-9][0-9]{0,8})(-[1-9][0-9]{0,8})?$" | error("must be a trial's number or a range, such as 3 or 10-12")

#Parameters: {
	lib.#Run

	// What each trial runs. The image needs /bin/sh, which picks the trial's values and then starts this.
	command!: [string, ...string]
	// Names of letters, digits and underscores, each with its values: up to 10,000 combinations. A trial has its own as variables, and as $(NAME) in command, args and envVars.
	grid!: [=~"^[A-Za-z]\\w*$"]: [string, ...string]
	// Only these trials, each a number or a range, such as [3, 10-12]. They keep their numbers, values and checkpoint folders. Default: all.
	trials?: [#Trials, ...#Trials]
	// How many trials run at once. They are admitted together.
	parallel: *1 | int & >=1 & <=10000
	// How often each trial may fail and start again. One that fails for good does not end the others.
	retries: *1 | int & >=0 & <=1000
	// How long the whole sweep may hold its GPUs, such as 12h. Default: no limit.
	timeLimit?: lib.#Duration
	// The time between SIGTERM and SIGKILL.
	gracePeriod: *"1m" | lib.#Duration
}
