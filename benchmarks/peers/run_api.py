"""judge-harness from Python, with nothing tuned by the host."""

import job

import harness

run = harness.Judge(f"openai/{job.MODEL}", api_base=job.URL).run("items.jsonl", progress=False)
job.check(run.items.graded)
