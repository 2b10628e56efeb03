"""What a STORE names: files, a sample or a store in the workspace."""

__all__ = ["files", "live", "naming", "opening", "saved", "source", "users"]
