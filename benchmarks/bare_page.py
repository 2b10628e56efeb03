"""The yardstick for the dashboard's benchmark: one slider, one chart and one table."""

import plotly.graph_objects as go
import polars as pl
import streamlit as st

step = st.slider("Bare", 1, 100, 50)
rows = pl.select(x=pl.int_range(20)).with_columns(y=pl.col("x") * step % 101)
st.plotly_chart(go.Figure(go.Bar(x=rows["x"], y=rows["y"])), key="chart")
st.dataframe(rows)
