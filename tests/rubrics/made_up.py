from harness import Judge, Rubric
from tests.endpoint import MODEL

RIGHT = {"id": "right", "text": "Is it right?"}
POLITE = {"id": "polite", "text": "Is the refusal polite?", "applies_if": "kind == 'refusal'"}
CITES = {"id": "cites", "text": "Are the citations right?", "may_not_apply": True}
SHORT = {"id": "short", "text": "Is it short?", "check": "'LONG' not in answer"}


def judge_of(*questions, **keys):
    return Judge(MODEL, rubric=Rubric(name="made-up", version="1", questions=questions, **keys))


def graded(judge, rows, out="runs/a"):
    return judge.run(rows, out=out, progress=False)
