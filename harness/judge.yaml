# With no model, a small embedded one judges, on your CPU and without a key.
# model: $MODEL            # any litellm id; its key comes from the environment

# For an agent's transcripts, such as examples/traces.jsonl, name rubrics/agent.yaml instead.
rubric: rubrics/retrieval.yaml

# Without a prompt, the built-in one for single answers or for pairs is used. To change it,
# copy prompts/single/1.0.jinja to 1.1.jinja, edit that, and name it here.
# prompt: prompts/single/1.1.jinja

# first: typesafe/jev-latest          # a cheap judge, which leaves `model` the unsure items
# mode: decision                      # probabilities, and no reasons
# params: {temperature: 0}            # passed to litellm
# api_base: http://localhost:8000/v1  # your own server
# price: {input: 0.40, output: 1.60}  # dollars for a million tokens, where litellm has no price
# trust_record: true                  # let the validation record ship a run that has no labels
# concurrency: 64                     # the most calls in flight
# timeout: 120                        # seconds for one call
