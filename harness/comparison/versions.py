"""What is shown of each source, side by side."""

from harness.card import Card
from harness.card.layout_bias import named_findings
from harness.comparison.contrasts import Version


def version_of(card: Card) -> Version:
    findings = {title: finding for title, finding in named_findings(card).items() if finding}
    for experiment in card.experiments:
        if experiment.finding not in findings.values():
            findings[experiment.title] = experiment.finding
    return Version(
        name=card.name,
        judge_model=card.judge_model,
        prompt_version=card.prompt_version,
        items=card.items.total,
        failed=card.items.failed,
        cost=card.cost,
        observed_rate=card.observed_rate,
        findings=findings,
    )
