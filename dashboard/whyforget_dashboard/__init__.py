"""The Streamlit dashboard. It presents what the engine computes."""
