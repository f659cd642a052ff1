"""A JSON Schema as a regex, for the runtimes and servers that take nothing else."""


def schema_regex(schema: str) -> str:
    """It may hold less than the schema. Raises ValueError or TypeError where Outlines has no translation."""
    from outlines_core.json_schema import build_regex_from_schema

    # Outlines demands a sign in an exponent, which makes 6.02e-23 of 6.02e23.
    return str(build_regex_from_schema(schema)).replace("[eE][+-][0-9]", "[eE][+-]?[0-9]")
