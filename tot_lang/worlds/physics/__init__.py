"""Physics problems, solved by skills that a model picks and SymPy computes."""

from tot_lang.worlds.physics.definitions import law, procedure
from tot_lang.worlds.physics.registry import list_skills
from tot_lang.worlds.physics.skill import Rule, Skill, Slot
from tot_lang.worlds.physics.world import Physics

__all__ = ["Physics", "Rule", "Skill", "Slot", "law", "list_skills", "procedure"]
