"""The package's own errors and warnings."""

import inspect
import warnings
from pathlib import Path


class FormulaError(ValueError):
    """A formula can't be read, or can't be applied to the data."""


class ImproperPosteriorError(ValueError):
    """The data and the prior leave some parameter undetermined."""


class ConvergenceWarning(UserWarning):
    """The chains disagree, or hold too few effective draws to report."""


class DataWarning(UserWarning):
    """Rows were dropped, or the data look different from what was probably meant."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the user's own line, however deep in the package the cause was found."""
    package = Path(__file__).parent
    frame, level = inspect.currentframe(), 1
    while frame is not None and Path(frame.f_code.co_filename).is_relative_to(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
