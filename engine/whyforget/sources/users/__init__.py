"""Reading one user of a large store: list whose each row is, then read only the rows that matter."""
