"""Documents and files that leave whyforget: the report, the plan and the gate's results."""

MOST_ROWS = 25
"""Of a table in a report."""
