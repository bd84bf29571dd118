"""Formulas, in R's spelling or patsy's, and frames to design arrays."""

from pymcmcpack.formula.build import build_design, model_matrix
from pymcmcpack.formula.design import Design, GroupTerm, Matrix, Response
from pymcmcpack.formula.frames import as_frame, caller_scope
from pymcmcpack.formula.recipes import apply_recipe, restore_design, stored_frame

__all__ = [
    "Design",
    "GroupTerm",
    "Matrix",
    "Response",
    "apply_recipe",
    "as_frame",
    "build_design",
    "caller_scope",
    "model_matrix",
    "restore_design",
    "stored_frame",
]
