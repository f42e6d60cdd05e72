import json

import numpy as np
import pandas as pd
import pytest
from support import SHARED


@pytest.fixture(scope="session")
def expected():
    """From R's stats, car, emmeans, sandwich and chemCal, and from scikit-learn."""
    if not (path := SHARED / "regression/expected.json").exists():
        pytest.skip("the public test files are absent")
    return json.loads(path.read_text())


@pytest.fixture(scope="session")
def trial():
    """Unbalanced, with unequal variances."""
    rng = np.random.default_rng(0)
    size = 150
    table = pd.DataFrame(
        {
            "a": rng.choice(list("pqr"), size, p=[0.5, 0.3, 0.2]),
            "b": rng.choice(list("uv"), size, p=[0.65, 0.35]),
            "g": rng.choice([f"g{n:02}" for n in range(12)], size),
            "x": rng.uniform(1, 4, size),
            "z": rng.normal(size=size),
            "w": rng.uniform(0.5, 3, size),
        }
    )
    effects = (table.a == "q") + 0.5 * (table.b == "v") * table.x + table.g.str[1:].astype(int) / 9
    return table.assign(y=effects + rng.normal(size=size) * table.x / 2)
