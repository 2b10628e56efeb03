"""Readers for other memory systems' exports."""

from whyforget.read.reader import RowReader
from whyforget.read.systems import (
    engram,
    generative_agents,
    graphiti,
    langgraph,
    letta,
    librechat,
    markdown,
    mcp,
    mem0,
    ns_brain,
    openclaw,
)

# Tried in order, so the most particular come first.
BEFORE_NATIVE: tuple[RowReader, ...] = (
    mem0.HISTORY,
    langgraph.SQLITE,
    mem0.PLATFORM,
    mem0.DUMP,
    langgraph.POSTGRES,
    langgraph.ITEMS,
    letta.AGENT_FILE,
    letta.PASSAGES,
    graphiti.GRAPHITI,
    graphiti.ZEP,
    mcp.GRAPH,
    engram.MEMORIES,
    generative_agents.NODES,
    ns_brain.RECALL,
    librechat.MEMORIES,
    openclaw.RECALL,
    markdown.NOTES,
)
"""Formats that would otherwise pass for plain JSON or a plain table."""
