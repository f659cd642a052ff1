"""What is learned from labelled rows, as pure functions of texts and arrays."""
