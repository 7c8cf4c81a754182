"""PCA-SelectUsers: fakes add little to the main directions in which real accounts vary.

Mehta and Nejdl, "Unsupervised strategies for shilling detection and robust collaborative
filtering" (User Modeling and User-Adapted Interaction 19, 2009).
"""

import numpy as np
from pydantic import Field
from scipy.sparse.linalg import aslinearoperator, svds
from threadpoolctl import threadpool_limits

from shillscan.detectors.evidence import explain, profile_clues, top_accounts, unused_snapshot
from shillscan.detectors.profiles import Profiles, ratio
from shillscan.detectors.protocol import Case, Detection, Verdicts
from shillscan.errors import InputError
from shillscan.seeds import generator
from shillscan.settings import Settings


class Pca(Settings):
    share: float = Field(0.1, gt=0, le=1)
    """The share of accounts to flag. The method can't tell how many are fake."""
    components: int = Field(3, ge=1, le=100)

    def detect(self, case: Case) -> Detection:
        profiles = Profiles(case.log)
        rng = generator(case.seed, "pca")
        weights, varied = self.loadings(profiles, rng)
        # Relative to the average account, so that the number means the same in every log.
        weights *= varied.sum() / self.components
        scores = np.where(varied, 1 / (1 + weights), 0.0)
        flagged = top_accounts(scores, varied, round(self.share * varied.sum()), rng)
        verdicts = [
            f"Weighs {weight:.2g} times the average account in the log's main rating patterns"
            for weight in weights[flagged]
        ]
        note = (
            f"pca flags a fixed {100 * self.share:.3g}% of accounts, on a clean log too, so a flag "
            "is no evidence of an attack. Set detector.share to the share of fakes if you know it."
        )
        reasons = explain(flagged, verdicts, profile_clues(profiles))
        return Detection(Verdicts(scores, flagged, reasons), notes=[note, *unused_snapshot(case)])

    def loadings(
        self, profiles: Profiles, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each account's sum of squares in the top singular vectors, and whether its row varies.

        Rows are z-scored with unrated items as zeros.
        """
        rated = profiles.popularity > 0
        width = rated.sum()
        means = ratio(profiles.user_sums(profiles.stars), width)
        variances = ratio(profiles.user_sums(profiles.stars**2), width) - means**2
        varied = variances > 1e-12
        if min(varied.sum(), width) <= self.components:
            raise InputError(
                f"pca needs more than {self.components} items, and more than {self.components} "
                "accounts that don't treat every item alike."
            )
        scales = ratio(varied, np.sqrt(np.maximum(variances, 0)))
        # Centring would fill the matrix, so it is applied as a rank-one correction.
        scaled = aslinearoperator(profiles.matrix(profiles.stars * scales[profiles.users]))
        centres = aslinearoperator((means * scales)[:, None]) @ aslinearoperator(1.0 * rated[None])
        with threadpool_limits(1, user_api="blas"):
            start = rng.standard_normal(min(scaled.shape))
            vectors, values, _ = svds(scaled - centres, self.components, v0=start)
        return np.square(vectors[:, values > 1e-6 * values.max()]).sum(axis=1), varied
