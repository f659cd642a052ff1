"""What `tot list` shows of this tree."""

from tot_lang.worlds.physics import list_skills

__all__ = ["list_skills"]
