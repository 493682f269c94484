"""inspect-ai with a custom scorer that makes one call, where model_graded_qa would make five."""

import json

import inspect_ai
import job
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, ResponseSchema, get_model
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import solver
from inspect_ai.util import json_schema

CONFIG = GenerateConfig(
    temperature=0,
    response_schema=ResponseSchema(name="verdicts", json_schema=json_schema(job.Verdicts)),
)


@solver
def already_answered():
    async def solve(state, generate):
        return state

    return solve


@scorer(metrics=[mean()])
def rubric():
    async def score(state, target):
        output = await get_model().generate(state.input_text, config=CONFIG)
        return Score(value=int(job.passes(json.loads(output.completion))))

    return score


samples = [Sample(job.prompt(item), id=item["id"]) for item in job.ITEMS]
(log,) = inspect_ai.eval(
    inspect_ai.Task(samples, solver=already_answered(), scorer=rubric()),
    model=f"openai/{job.MODEL}",
    model_base_url=job.URL,
    model_args={"responses_api": False},
    max_connections=job.IN_FLIGHT,
    display="none",
    log_realtime=False,
    score_display=False,
)
job.check(round(log.results.scores[0].metrics["mean"].value * log.results.completed_samples))
