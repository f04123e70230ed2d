"""Value at risk and expected shortfall, and how past forecasts of them fared."""

from decision.tail.backtesting import Backtest, backtest
from decision.tail.measures import expected_shortfall, value_at_risk

__all__ = ["Backtest", "backtest", "expected_shortfall", "value_at_risk"]
