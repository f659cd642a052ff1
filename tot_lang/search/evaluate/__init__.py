"""The evaluate phase: thoughts are judged and scored, and conclusions become answers or are rejected."""
