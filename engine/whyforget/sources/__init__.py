"""What a STORE names: files, a sample or a store in the workspace."""

__all__ = ["files", "git", "live", "naming", "opening", "saved", "source"]
