"""A log's questions, and the estimates that stand in for memory ids."""

from whyforget.caps.estimate import Correction as Correction

SAMPLE = 10
