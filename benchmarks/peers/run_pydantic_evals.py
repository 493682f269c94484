"""pydantic-evals' StructuredJudge: all questions in one call, without reasons."""

import job
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import StructuredJudge

answers = {job.background(item): item["answer"] for item in job.ITEMS}


async def answer(inputs: str) -> str:
    return answers[inputs]


model = OpenAIChatModel(job.MODEL, provider=OpenAIProvider(base_url=job.URL))
dataset = Dataset(
    name="speed",
    cases=[Case(name=item["id"], inputs=job.background(item)) for item in job.ITEMS],
    evaluators=[StructuredJudge(job.QUESTIONS, model=model, include_input=True)],
)
report = dataset.evaluate_sync(answer, max_concurrency=job.IN_FLIGHT, progress=False)
job.check(sum(len(case.assertions) == len(job.QUESTIONS) for case in report.cases))
