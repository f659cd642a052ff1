# The world gives the passage as it was written. A vote proves nothing, so it is unverified.
