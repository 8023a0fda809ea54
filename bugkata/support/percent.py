"""Shares, as every report gives them."""


def percent(part: float, whole: float) -> float:
    """Round to one decimal, but never up to 100."""
    return min(round(100 * part / whole, 1), 99.9) if part < whole else 100.0
