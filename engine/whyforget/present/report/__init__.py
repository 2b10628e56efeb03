"""Documents and files that leave whyforget: the report, the plan and the gate's results."""
