"""A ceiling on spend that calls in flight cannot overshoot."""

import asyncio

from harness.errors import InputError
from harness.inputs.settings import Price

BATCH_DISCOUNT = 0.5


class OverBudget(Exception):
    """The next call might cost more than is left."""

    def __init__(self, ceiling: float | None) -> None:
        super().__init__(f"The next call could pass --max-cost {ceiling:g}.")


def token_cost(price: Price, input_tokens: float, output_tokens: float) -> float:
    return (input_tokens * price.input + output_tokens * price.output) / 1e6


class Budget:
    """Each call first sets aside the most that it could cost, and gives back what it did not."""

    def __init__(self, ceiling: float | None = None) -> None:
        if ceiling is not None and not ceiling >= 0:
            raise InputError("--max-cost is an amount in US dollars, such as 20.")
        self.ceiling = ceiling
        self.spent = 0.0
        """What the provider's usage figures come to."""
        self.unpriced = False
        """Some call's cost is unknown, so `spent` is too low."""
        self._charged = 0.0
        self._holds = 0
        self._is_spent = False
        self._lock, self._settled = asyncio.Lock(), asyncio.Event()

    def check_price(self, model: str, price: Price | None) -> None:
        if self.ceiling is not None and price is None:
            raise InputError(
                f"--max-cost needs the price of {model}, which is unknown. Set it beside that "
                "model in judge.yaml, in dollars for a million tokens: "
                "`price: {input: 0.40, output: 1.60}`."
            )

    def worst_case(self, price: Price | None, input_tokens: int, cap: int) -> float:
        """What to set aside for a call. The cap covers its thinking too."""
        if self.ceiling is None:
            return 0.0
        assert price, "check_price comes first"
        return token_cost(price, input_tokens, cap)

    def try_hold(self, amount: float) -> bool:
        if self.ceiling is not None and self._charged + amount > self.ceiling:
            return False
        self.take_on(amount)
        return True

    def take_on(self, amount: float) -> None:
        """Hold it even past the ceiling, as for a call that is already under way."""
        self._charged += amount
        self._holds += 1

    async def hold(self, amount: float) -> None:
        """Strictly in turn. If a cheaper call could go ahead, a stopped run would be biased."""
        async with self._lock:
            while not (self._is_spent or self.try_hold(amount)):
                self._settled.clear()
                if self._holds:
                    await self._settled.wait()
                else:
                    self._is_spent = True
            if self._is_spent:
                raise OverBudget(self.ceiling)

    def settle(self, held: float, cost: float | None) -> None:
        """A call of unknown cost, such as one that timed out, keeps all that it set aside."""
        self._holds -= 1
        if cost is None:
            self.unpriced = True
        else:
            self.spent += cost
            self._charged += cost - held
        self._settled.set()
