"""Autocorrelation, spectrum and density of one chain."""

import math

import numpy as np

from pymcmcpack.arrays import Floats


def autocorrelations(x: Floats, lags: int) -> Floats:
    """Lags 0 to `lags`, as R's `acf`. NaN for a constant chain."""
    if np.ptp(x) == 0:
        return np.full(lags + 1, np.nan)
    centred = (x - x.mean()) / np.ptp(x)
    products = np.array([np.einsum("i,i", centred[lag:], centred[: max(len(x) - lag, 0)]) for lag in range(lags + 1)])
    return products / products[0]


def autoregressions(rho: Floats) -> list[Floats]:
    """The Yule-Walker coefficients of each order from 0, by the Durbin-Levinson recursion."""
    fits: list[Floats] = [np.empty(0)]
    for order in range(1, len(rho)):
        last = fits[-1]
        partial = (rho[order] - last @ rho[order - 1 : 0 : -1]) / (1 - last @ rho[1:order])
        fits.append(np.append(last - partial * last[::-1], partial))
    return fits


def partial_autocorrelations(x: Floats, lags: int) -> Floats:
    """Lags 1 to `lags`."""
    return np.array([fit[-1] for fit in autoregressions(autocorrelations(x, lags))[1:]])


def spectrum_at_zero(x: Floats) -> float:
    """n times the variance of the mean, from the autoregression with the best AIC, as coda's `spectrum0.ar`."""
    if np.ptp(x) == 0:
        return 0.0
    n = len(x)
    fits = autoregressions(autocorrelations(x, min(n - 2, int(10 * math.log10(n)))))
    unexplained = np.cumprod([1.0] + [1 - fit[-1] ** 2 for fit in fits[1:]])
    order = int(np.argmin(n * np.log(unexplained) + 2 * np.arange(len(fits))))
    return float(x.var() * unexplained[order] * n / (n - order - 1) / (1 - fits[order].sum()) ** 2)


def density(x: Floats, smoothing: float = 1.0) -> tuple[Floats, Floats]:
    """A grid and a Gaussian kernel estimate on it, with `smoothing` times R's default bandwidth.

    It is reflected at the extreme draws, so a variance has no density below 0. Far tails lie outside the grid.
    """
    from scipy.ndimage import gaussian_filter1d

    least, lower, upper, most = np.quantile(x, [0, 0.25, 0.75, 1])
    spread = min(float(x.std(ddof=1)), (upper - lower) / 1.34) or float(x.std(ddof=1))
    start, stop = max(least, lower - 10 * spread), min(most, upper + 10 * spread)
    counts, edges = np.histogram((x - start) / (stop - start), 1024, (0, 1))
    step = (stop - start) / 1024
    width = smoothing * 0.9 * spread * len(x) ** -0.2 / step
    smooth = gaussian_filter1d(counts / (len(x) * step), min(max(width, 0.1), 4096), mode="reflect")
    return start + (stop - start) * (edges[1:] + edges[:-1]) / 2, smooth


def mode(x: Floats, smoothing: float = 1.0) -> float:
    if np.ptp(x) == 0:
        return float(x[0])
    grid, height = density(x, smoothing)
    return float(grid[height.argmax()])
