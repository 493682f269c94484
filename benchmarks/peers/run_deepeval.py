"""deepeval with a custom metric that makes one call, where GEval would make five."""

import job
from deepeval import evaluate
from deepeval.evaluate import AsyncConfig, CacheConfig, DisplayConfig
from deepeval.metrics import BaseMetric
from deepeval.models import GPTModel
from deepeval.test_case import LLMTestCase

MODEL = GPTModel(job.MODEL, base_url=job.URL)


class Rubric(BaseMetric):
    __name__ = "rubric"

    def __init__(self):
        self.threshold = 1

    async def a_measure(self, test_case, *_, **__):
        verdicts, _ = await MODEL.a_generate(test_case.input, schema=job.Verdicts)
        self.score = int(job.passes(verdicts.model_dump()))
        return self.score

    def measure(self, test_case, *_, **__):
        raise TypeError("Only the asynchronous path is timed.")

    def is_successful(self):
        self.success = self.score == 1
        return self.success


result = evaluate(
    [LLMTestCase(input=job.prompt(item), actual_output=item["answer"]) for item in job.ITEMS],
    [Rubric()],
    async_config=AsyncConfig(max_concurrent=job.IN_FLIGHT),
    cache_config=CacheConfig(write_cache=False),
    display_config=DisplayConfig(show_indicator=False, print_results=False),
)
job.check(sum(each.success for each in result.test_results))
