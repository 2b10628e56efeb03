"""`Study`, which commands, pages and programs all ask. Each module here holds its questions on one topic."""
