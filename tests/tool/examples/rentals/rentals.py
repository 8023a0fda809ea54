"""A made-up assignment: tools for rent."""

from datetime import timedelta

MOST_TOOLS = 2
DAYS = 7


def return_by(day):
    """A tool is due DAYS after it is taken."""
    return day + timedelta(days=DAYS)


def deposit(tools):
    """Each tool takes 5. Raises ValueError for more than MOST_TOOLS."""
    if tools > MOST_TOOLS:
        raise ValueError("too many")
    return 5 * tools


def chase(pager, customer, days_late):
    """Call pager.page(customer, text) for someone who is 3 or more days late."""
    if days_late >= 3:
        pager.page(customer, "Please come by.")
