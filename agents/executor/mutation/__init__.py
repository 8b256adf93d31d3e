"""Makes mutants: small faults in the source, by rule or by a model."""

from .model import model_mutants
from .rules import mutants_of
from .text import apply, diff_of, mutated_tree, source_text

__all__ = ["apply", "diff_of", "model_mutants", "mutants_of", "mutated_tree", "source_text"]
