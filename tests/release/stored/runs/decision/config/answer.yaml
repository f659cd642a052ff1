# The world gives the recommendation. Every finding in it is the model's, so it is always unverified.
