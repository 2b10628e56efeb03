"""An example of adding to whyforget from another package."""
