"""What a STORE names: files, a sample or a store in the workspace."""
