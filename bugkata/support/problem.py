"""The one exception that users see."""


class Problem(Exception):
    """Something the user can put right. Its text names the cause and the next step."""
