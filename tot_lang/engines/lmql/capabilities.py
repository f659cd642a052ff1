"""What the LMQL runtime can do. `tot check` reads this without importing lmql."""

from tot_lang.engines.base import Capabilities

CAPABILITIES = Capabilities(frozenset({"regex", "choice", "json"}))
