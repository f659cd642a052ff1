"""Making a better tree from labelled rows."""
