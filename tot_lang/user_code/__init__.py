"""What users' code builds on, and the running of it."""
