"""Compares the defaults of mlp with scikit-learn's on tables that they were not chosen on.

Usage: unseen_tables.py TAPEGRAD. It needs Debian's r-cran-mass, r-cran-mlbench and r-cran-cardata.
Five folds are repeated ten times under 300 rows, and three times above.
"""

import json
import subprocess
import sys
import tempfile
import warnings

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold, cross_val_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

# Each is R's name for a table, its target, and the columns that would give the target away.
TABLES = {
    "classify": """Arrests:released Greene:decision:success Melanoma:ulcer Satellite:classes
        PimaIndiansDiabetes2:diabetes Soybean:Class TitanicSurvival:survived Wells:switch
        Womenlf:partic Zoo:type bacteria:y biopsy:class:ID crabs:sp:index
        infert:case:stratum:pooled.stratum""",
    "regress": """Angell:moral Cars93:Price:Min.Price:Max.Price:Make:Model Davis:weight:repwt
        Duncan:prestige Highway1:rate Leinhardt:infant LifeCycleSavings:sr SLID:wages
        airquality:Ozone attitude:rating cpus:perf:name:estperf mtcars:mpg nlschools:lang
        quakes:mag""",
}


def load(name: str, target: str, unused: list[str], path: str) -> pd.DataFrame:
    script = f"""library(MASS); library(mlbench); library(carData); data({name})
        write.csv({name}, "{path}", row.names = FALSE, na = "")"""
    subprocess.run(["Rscript", "-e", script], check=True, capture_output=True)
    table = pd.read_csv(path).drop(columns=unused).dropna(subset=target)
    return table.sample(3000, random_state=0) if len(table) > 3000 else table


def theirs(table: pd.DataFrame, target: str, task: str, repeats: int) -> list[float]:
    y = table.pop(target).to_numpy()
    numbers = list(table.select_dtypes("number"))
    x = pd.get_dummies(table).astype(float)
    scale = make_pipeline(SimpleImputer(), StandardScaler())
    prepare = make_column_transformer((scale, numbers), remainder="passthrough")
    if task == "classify":
        models = [MLPClassifier(random_state=0), LogisticRegression(), DummyClassifier()]
        folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0)
    else:
        y = (y - y.mean()) / y.std()
        models = [MLPRegressor(random_state=0), Ridge(), DummyRegressor()]
        folds = RepeatedKFold(n_splits=5, n_repeats=repeats, random_state=0)
    return [cross_val_score(make_pipeline(prepare, m), x, y, cv=folds).mean() for m in models]


def main() -> None:
    warnings.simplefilter("ignore")
    print("| Table | Rows | tapegrad | MLP | Linear | Baseline |\n|---|--:|--:|--:|--:|--:|")
    for task, entries in TABLES.items():
        rows = []
        for name, target, *unused in (entry.split(":") for entry in entries.split()):
            with tempfile.NamedTemporaryFile(suffix=".csv") as file:
                table = load(name, target, unused, file.name)
                table.to_csv(file.name, index=False)
                repeats = 10 if len(table) < 300 else 3
                flags = f"--target {target} --task {task} --repeats {repeats} --json".split()
                flags += ["--categorical", "Cylinders"] * (name == "Cars93")  # 3 to 8, or rotary
                command = [sys.argv[1], "cv", "mlp", "--data", file.name, *flags]
                ours = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
            rows.append(
                [ours.get("accuracy", ours.get("r2")), *theirs(table, target, task, repeats)]
            )
            print(
                f"| {name} | {len(table)} |" + "".join(f" {v:.3f} |" for v in rows[-1]), flush=True
            )
        means = "".join(f" {sum(column) / len(rows):.3f} |" for column in zip(*rows))
        print(f"| Mean {'accuracy' if task == 'classify' else 'R2'} | |{means}")


if __name__ == "__main__":
    main()
