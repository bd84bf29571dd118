"""The SciPy distribution that a prior's description stands for."""

from typing import Any


def frozen(description: dict[str, Any]) -> Any:
    """None for a prior that is improper or has no standard form. A half-t gives the density of the variance."""
    from scipy import stats

    match description:
        case {"distribution": "Normal", "mean": mean, "variance": variance}:
            return stats.norm(mean, variance**0.5)
        case {"distribution": "Gamma", "shape": shape, "rate": rate}:
            return stats.gamma(shape, scale=1 / rate)
        case {"distribution": "Gamma", "shape": shape, "scale": scale}:
            return stats.gamma(shape, scale=scale)
        case {"distribution": "Beta", "a": a, "b": b}:
            return stats.beta(a, b)
        case {"distribution": "Dirichlet", "alpha": alpha}:
            return stats.dirichlet(alpha)
        case {"distribution": "InverseGamma", "shape": shape, "scale": scale}:
            return stats.invgamma(shape, scale=scale)
        case {"distribution": "HalfT", "df": df, "scale": scale}:
            return stats.betaprime(0.5, df / 2, scale=df * scale**2)
        case {"distribution": "BetaPrime", "a": a, "b": b, "scale": scale}:
            return stats.betaprime(a, b, scale=scale)
    return None
