"""Plotly figures, shared by the dashboard, the report and notebooks."""
