description: Serves a language model with vLLM's OpenAI-compatible API. A replica that spans nodes needs the add-on `lws`.
lifecycle: service
priority: serving
spansNodes: true
