"""Random-walk Metropolis with normal steps, as in MCMCpack."""

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.ellipse import Ellipse
from pymcmcpack.samplers.kernel import Arrays
from pymcmcpack.samplers.single_level.target import Target, TargetKernel

_CALL_NANOSECONDS = 20_000


class RandomWalk(TargetKernel):
    """Steps have covariance T V T, where V is the ellipse's and T = diag(tune)."""

    name = "random_walk"

    def __init__(self, target: Target, ellipse: Ellipse, tune: Floats, start: Floats | None = None) -> None:
        super().__init__(target, ellipse, start)
        self.step_root, self.cost = tune[:, None] * ellipse.root, target.cost + _CALL_NANOSECONDS / 2
        # Where a call costs more than a point, the next few steps are tried at once, as if all but the last will fail.
        self.lookahead = int(np.clip(np.sqrt(_CALL_NANOSECONDS / target.cost), 1, 10))

    def advance(self, rng: np.random.Generator, state: Arrays, out: Arrays, iterations: int) -> None:
        steps = rng.standard_normal((iterations, self.ellipse.size)) @ self.step_root.T
        slack = rng.standard_exponential(iterations)
        point, done = state["parameters"], 0
        (height,), (deviance,) = self.target.evaluate(point[None])
        out["accepted"][:iterations] = False
        while done < iterations:
            ahead = slice(done, min(done + self.lookahead, iterations))
            points = point + steps[ahead]
            heights, deviances = self.target.evaluate(points)
            out["parameters"][ahead], out["deviance"][ahead] = point, deviance
            taken = heights + slack[ahead] > height
            if not taken[first := int(taken.argmax())]:
                done = ahead.stop
                continue
            point, height, deviance, done = points[first], heights[first], deviances[first], done + first
            out["parameters"][done], out["deviance"][done], out["accepted"][done] = point, deviance, True
            done += 1
        state["parameters"] = point
