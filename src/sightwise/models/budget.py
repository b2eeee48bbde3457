"""What a run has spent, and whether it may spend more."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sightwise.core.errors import CostLimitError, PostponedError


class Budget:
    def __init__(self, limit: float | None) -> None:
        self.limit = limit
        self.spent: float | None = 0.0
        """In US dollars. None once a model with no known price has answered."""
        self.is_spent = False
        self._dearest: dict[str, float] = {}
        self._held: list[float] = []
        self._changed = asyncio.Condition()

    def continued(self) -> "Budget":
        """With what is spent so far, for use on another event loop."""
        budget = Budget(self.limit)
        budget.spent, budget._dearest = self.spent, self._dearest
        return budget

    def charge(self, model: str, cost: float | None) -> None:
        self.spent = None if cost is None or self.spent is None else self.spent + cost
        self._dearest[model] = max(self._dearest.get(model, 0), cost or 0)

    def require(self, cost: float) -> None:
        if not self._fits(cost):
            self.is_spent = True
            raise PostponedError

    @asynccontextmanager
    async def hold(self, model: str) -> AsyncIterator[None]:
        """Set aside the cost of the model's dearest request so far. Its first one goes alone."""
        if self.limit is None:
            yield
            return
        async with self._changed:
            await self._changed.wait_for(
                lambda: not self._held or self._fits(sum(self._held) + self._estimate(model))
            )
            self.require(self._dearest.get(model, 0))
            self._held.append(amount := self._estimate(model))
        try:
            yield
        finally:
            self._held.remove(amount)
            async with self._changed:
                self._changed.notify_all()

    def error(self) -> CostLimitError:
        return CostLimitError(
            f"stopped at ${self.spent:.4f}, since more could pass --max-cost {self.limit:g}; "
            "run it again to continue"
        )

    def _estimate(self, model: str) -> float:
        return self._dearest.get(model, float("inf"))

    def _fits(self, cost: float) -> bool:
        return self.limit is None or (self.spent or 0) + cost <= self.limit
