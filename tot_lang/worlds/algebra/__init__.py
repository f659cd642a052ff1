"""Equations in one real unknown, solved in steps that each keep the solution set."""

from tot_lang.worlds.algebra.world import Algebra, WrittenAlgebra

__all__ = ["Algebra", "WrittenAlgebra"]
