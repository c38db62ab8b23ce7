package schema

import "gpuplane.dev/catalogue/lib"

#Parameters: {
	lib.#Serving

	// Its name on Hugging Face, or the path of a folder on a volume.
	model!: =~"^([A-Za-z0-9][-\\w./:@=+]*|/[^\\t\\r\\n]*)$" | error("must be a model's name or path, such as Qwen/Qwen3-8B")
	// An image that has vLLM, from one of the platform's registries.
	image: *"docker.io/vllm/vllm-openai:v0.26.0" | string
	// The GPUs of one replica. Each layer is split over those of a node, and the layers over the nodes. `--data-parallel-size` in `args` divides them among copies of the model.
	gpus!: >=1
	// How many nodes a replica spans. Default: the fewest that hold its GPUs.
	nodes?: int & >=1 & <=10000
	// The one of its `volumes` that keeps downloads. If that is read-only, nothing is downloaded.
	cache?: string
	// The Secret with a Hugging Face token, as {secret, key}.
	token?: lib.#SecretKey
	// Replaces `vllm serve` and all the options that gpuplane gives it. The model is in the variable MODEL.
	command?: _
	// With `command`, what a replica's other nodes run, without `args`. Default: the same as the first.
	workerCommand?: [lib.#Program, ...string]
	// The port on which vLLM listens, and the Service too.
	port: *8000 | lib.#Port
	// An HTTP path that answers once the model is loaded.
	healthPath: *"/health" | string
}

#Checks: lib.#ServingChecks
