"""From conclusions to the answer that is returned. Nothing outside this folder makes one `verified`."""
