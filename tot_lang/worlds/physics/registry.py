"""Where skills come from: this package, installed plug-ins, and a tree's own file."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from tot_lang.errors import InputError
from tot_lang.worlds.physics.skill import GeneralSkill, Skill
from tot_lang.worlds.physics.skills import BUILT_IN

ENTRY_POINTS = "tot_lang.skills"
AnySkill = Skill | GeneralSkill


@cache
def _installed() -> list[AnySkill]:
    skills = list(BUILT_IN)
    for point in sorted(entry_points(group=ENTRY_POINTS), key=lambda point: point.name):
        place = f"the entry point '{point.name}' ({point.value}) in {ENTRY_POINTS}"
        try:
            loaded = point.load()
        except Exception as error:
            raise InputError(f"{place} cannot be loaded: {type(error).__name__}: {error}") from error
        skills += _checked(loaded, place)
    return skills


def _checked(given: object, place: str) -> list[Skill]:
    skills: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(skill, Skill) for skill in skills):
        raise InputError(f"{place} must be a skill or a list of skills, made by law() or procedure()")
    return skills


def registry(own: Iterable[Skill] = ()) -> dict[str, AnySkill]:
    """By name. A plug-in's skill replaces a built-in one of the same name, and a tree's replaces both."""
    return {skill.name: skill for skill in (*_installed(), *_checked(own, "the world's `skills`"))}


def list_skills() -> list[tuple[str, str, str]]:
    """The field, name and summary of each built-in or installed skill."""
    return sorted((skill.field, skill.name, skill.summary) for skill in registry().values())
