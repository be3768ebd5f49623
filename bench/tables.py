"""Compares the defaults of mlp with scikit-learn's: tables.py TAPEGRAD DATA_DIR.

Both run three repeats of five folds on one core. Times are for five folds.
"""

import json
import subprocess
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold, cross_val_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

REPEATS = 3
# A label, the file, its target column from 1, the task, and how pandas reads it.
TABLES: list[tuple[str, str, int, str, dict[str, Any]]] = [
    ("seeds", "seeds_dataset.txt", 8, "classify", {"sep": r"\s+", "header": None}),
    ("iris", "tables/iris_trailing_blank_line.data", 5, "classify", {"header": None}),
    ("sonar", "tables/sonar_60_features.csv", 61, "classify", {"header": None}),
    ("ionosphere", "tables/ionosphere_constant_column.csv", 35, "classify", {"header": None}),
    ("penguins", "tables/penguins_na_text_columns.csv", 1, "classify", {}),
    (
        "red wine, R2",
        "tables/winequality_red_semicolon_quoted_header.csv",
        12,
        "regress",
        {"sep": ";"},
    ),
    ("abalone, R2", "tables/abalone_text_first_column.csv", 9, "regress", {"header": None}),
]


def ours(program: str, path: Path, target: int, task: str) -> float:
    flags = f"--target {target} --task {task} --repeats {REPEATS} --threads 1 --json".split()
    output = subprocess.run(
        [program, "cv", "mlp", "--data", path, *flags], capture_output=True, check=True
    )
    return float(json.loads(output.stdout)["accuracy" if task == "classify" else "r2"])


def theirs(table: pd.DataFrame, target: int, task: str) -> float:
    y = table.pop(table.columns[target - 1]).to_numpy()
    x = pd.get_dummies(table).to_numpy(dtype=float)
    network, folds = (
        (MLPClassifier, RepeatedStratifiedKFold)
        if task == "classify"
        else (MLPRegressor, RepeatedKFold)
    )
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), network(random_state=0))
    return float(
        cross_val_score(
            pipeline, x, y, cv=folds(n_splits=5, n_repeats=REPEATS, random_state=0)
        ).mean()
    )


def main() -> None:
    program, folder = sys.argv[1], Path(sys.argv[2])
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    print("| Table | tapegrad | scikit-learn | Our seconds | Its seconds |\n|---|--:|--:|--:|--:|")
    rows = []
    for label, name, target, task, reading in TABLES:
        table = pd.read_csv(folder / name, **reading)
        start = time.perf_counter()
        mine = ours(program, folder / name, target, task)
        middle = time.perf_counter()
        other = theirs(table, target, task)
        rows.append(
            [mine, other, (middle - start) / REPEATS, (time.perf_counter() - middle) / REPEATS]
        )
        print(f"| {label} |" + "".join(f" {figure:.3f} |" for figure in rows[-1]))
    totals = [sum(column) / (len(rows) if i < 2 else 1) for i, column in enumerate(zip(*rows))]
    print("| Mean score, total time |" + "".join(f" {figure:.3f} |" for figure in totals))


if __name__ == "__main__":
    main()
