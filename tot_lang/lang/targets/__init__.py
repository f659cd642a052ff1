"""A compiled tree written out: for people to read, or as source for another library."""
