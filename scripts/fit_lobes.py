"""Writes shaders/lib/lobe_taps.glsl: how three round, prefiltered lobes add up to the true GGX lobe at any angle.

Each tap lies in the plane of the view. Its turn, its roughness and its weight are bicubic in the surface's roughness
and the view's angle, and are fitted by least squares on the square roots of the lobes, so that tails count too.
"""

from pathlib import Path

import numpy as np

from footcandle.renderer.gpu.blurs import LEVELS

TAPS = 3
# Half the sphere, in rings about the axis across the plane of the view, closer together near that plane.
SIDE, TURN = np.meshgrid((np.arange(28) + 0.5) / 28, (np.arange(128) + 0.5) / 128 * 2 * np.pi, indexing="ij")
ASIDE = (SIDE**2 * np.pi / 2).ravel()
LIGHT = np.array([np.cos(ASIDE) * np.sin(TURN.ravel()), np.sin(ASIDE), np.cos(ASIDE) * np.cos(TURN.ravel())])
AREAS = np.cos(ASIDE) * SIDE.ravel()
ROUGHNESS, SLANT = (v.reshape(-1, 1) for v in np.meshgrid(np.linspace(0.18, 1, 12), np.linspace(0.04, 0.93, 9)))
VIEW_RAD = SLANT * np.pi / 2
BASIS = (ROUGHNESS[..., None] ** np.arange(4)[:, None] * SLANT[..., None] ** np.arange(4)).reshape(-1, 16)


def ggx(cosine2: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    return alpha**2 / (alpha**2 * cosine2 + 1 - cosine2) ** 2


def whole(lobes: np.ndarray) -> np.ndarray:
    return lobes * AREAS / (lobes @ AREAS)[:, None]


def true_lobes() -> np.ndarray:
    alpha, up, view_up = ROUGHNESS**2, np.maximum(LIGHT[2], 0), np.cos(VIEW_RAD)
    half_up2 = (view_up + LIGHT[2]) ** 2 / (2 + 2 * (view_up * LIGHT[2] - np.sin(VIEW_RAD) * LIGHT[0]))
    masking = up * np.hypot(alpha * np.sin(VIEW_RAD), view_up) + view_up * np.sqrt(up**2 + alpha**2 * (1 - up**2))
    return whole(ggx(half_up2, alpha) * up / masking)


def round_lobes(angles_rad: np.ndarray, roughness: np.ndarray) -> np.ndarray:
    """As blur.frag makes them and blurs.glsl blends them."""
    cosines = np.maximum(np.sin(angles_rad) * LIGHT[0] + np.cos(angles_rad) * LIGHT[2], 0)
    level = np.clip(roughness * (LEVELS - 1), 1, LEVELS - 1.001)
    alphas = [((np.floor(level) + step) / (LEVELS - 1)) ** 2 for step in (0, 1)]
    low, high = (
        whole(ggx((1 + cosines) / 2, a) * cosines / (cosines + np.hypot(a, cosines * np.sqrt(1 - a * a))))
        for a in alphas
    )
    return low + (high - low) * (level % 1)


def residuals(values: np.ndarray, target: np.ndarray) -> np.ndarray:
    """`values` are taps x (turn, widening, weight) x cases."""
    turns, widenings, weights = values.transpose(1, 0, 2)[..., None]
    shares = np.exp(weights) / np.exp(weights).sum(axis=0)
    lobes = (
        round_lobes(VIEW_RAD * (1 + ROUGHNESS * t), ROUGHNESS * np.exp(w))
        for t, w in zip(turns, widenings, strict=True)
    )
    mixed = sum(share * lobe for share, lobe in zip(shares, lobes, strict=True))
    return (np.sqrt(mixed + 1e-5 * AREAS) - np.sqrt(target + 1e-5 * AREAS)) * np.sqrt(0.2 + np.sin(2 * VIEW_RAD))


def fit() -> np.ndarray:
    target, terms, damping, ridge = true_lobes(), np.zeros((TAPS, 3, 16)), 0.01, 3e-5
    terms[:, 0, 0] = -1.3, -0.6, 0.0

    def cost(terms: np.ndarray) -> float:
        return (residuals(terms @ BASIS.T, target) ** 2).sum() + ridge * (terms**2).sum()

    for _ in range(40):
        values = terms @ BASIS.T
        errors = residuals(values, target)
        nudges = 1e-3 * np.eye(3 * TAPS).reshape(-1, TAPS, 3, 1)
        slopes = np.stack([(residuals(values + nudge, target) - errors) / 1e-3 for nudge in nudges], axis=1)
        normal = np.einsum("cab,ci,cj->aibj", slopes @ slopes.transpose(0, 2, 1), BASIS, BASIS).reshape(terms.size, -1)
        downhill = np.einsum("cad,cd,ci->ai", slopes, errors, BASIS).ravel() + ridge * terms.ravel()
        step = np.linalg.solve(normal + (damping + ridge) * np.eye(terms.size), downhill).reshape(terms.shape)
        terms, damping = (terms - step, damping / 2) if cost(terms - step) < cost(terms) else (terms, damping * 6)
    return terms


def readers_source(terms: np.ndarray) -> str:
    """In the language of readers/common, which has no arrays."""

    def term(rows: np.ndarray) -> str:
        columns = ", ".join(f"vec4({', '.join(f'{number:.3f}' for number in row)})" for row in rows)
        return f"\n        dot(by_slant, mat4({columns}) * by_roughness)"

    source = "// Written by scripts/fit_lobes.py. For each round lobe: its turn, its widening and its weight.\n"
    for tap, own in enumerate(terms.reshape(TAPS, 3, 4, 4)):
        source += f"\nvec3 fc_lobe_fit_{tap}(vec4 by_slant, vec4 by_roughness) {{\n"
        source += f"    return vec3({','.join(map(term, own))});\n}}\n"
    return source


if __name__ == "__main__":
    fitted, checkout = fit(), Path(__file__).parents[1]
    checkout.joinpath("readers/common/lobe_fits.glsl").write_text(readers_source(fitted))
    rows = ",\n".join(f"    mat4({', '.join(f'{term:.3f}' for term in own)})" for own in fitted.reshape(-1, 16))
    checkout.joinpath("shaders/lib/lobe_taps.glsl").write_text(
        "// Written by scripts/fit_lobes.py. For each tap: its turn, its widening and its weight.\n"
        f"const int LOBE_TAPS = {TAPS};\nconst mat4 LOBE_FIT[{3 * TAPS}] = mat4[](\n{rows});\n"
    )
