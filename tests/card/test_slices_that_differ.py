"""One table holds slices that have different figures."""

import pytest

import harness


def rows(judge_in_de):
    return [
        {
            "market": "de" if n % 3 == 0 else "en",
            "topic": "refunds" if n % 2 else "orders",
            "judge.right": judge_in_de(passes) if n % 3 == 0 else passes,
            "human.right": passes,
        }
        for n in range(300)
        for passes in [int(n % 4 != 1)]
    ]


@pytest.mark.parametrize("judge_in_de", [int, lambda _: None], ids=["graded", "no verdicts"])
def test_a_lagging_slice_stands_beside_those_with_a_named_bar(judge_in_de, capsys):
    card = harness.report(rows(judge_in_de), bar=[0.5, {"right": 0.5}], by="market")
    assert [(each.value, len(each.bars)) for each in card.slices] == [
        ("de", 2),
        ("en", 2),
        ("refunds", 0),
    ]
    card.show(full=True)
    assert "refunds" in capsys.readouterr().out.partition("\nSlices")[2]
