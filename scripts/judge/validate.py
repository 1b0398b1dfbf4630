"""Score real runs on the exams, each case by a model that was fitted without it, and print the calibration.

python scripts/judge/validate.py DATA FOLDER [FLAG...]

A case from a training set is judged without that whole set, and a planted one without its item. FOLDER gets the runs,
and the flags, such as `--matchers ngram`, go to `decontam run`.
"""

import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from fit import fit
from material import EXAMS, HERE, chance, key_of
from measure import is_planted

import decontam_spark
from decontam_spark.detect.judge.model import COLUMNS, Model
from decontam_spark.detect.judge.trees import probability

FOLDS = 5
PAIRS = pd.read_parquet(HERE / "measurements.parquet")
_BY_SIZE = PAIRS[~PAIRS.planted & (PAIRS.provenance != "presumed")].groupby("source").size().sort_values(kind="stable")
_FOLD_OF_SET = {name: at % FOLDS for at, name in enumerate(_BY_SIZE.index)}


def fold_of(source: str, item: Any, planted: bool) -> int:
    return int(FOLDS * chance(item)) if planted else _FOLD_OF_SET.get(source, int(FOLDS * chance(source)))


def folds_of(pairs: pd.DataFrame) -> Any:
    return np.array(list(map(fold_of, pairs.source, pairs["item"], pairs.planted)))


def run_with(tables: dict[str, Any], corpora: dict[str, Path], data: Path, folder: Path, *flags: str) -> None:
    """Clean each corpus into the output of its name, from a copy of the package that has this model."""
    package = shutil.copytree(Path(decontam_spark.__file__).parent, folder / "decontam_spark", dirs_exist_ok=True)
    (package / "detect" / "judge" / "model.json").write_text(json.dumps(tables))
    for output, corpus in corpora.items():
        places = "--input", corpus, "--benchmark", data / "field-exam" / "benchmarks", "--output", output
        command = [sys.executable, "-m", "decontam_spark.cli.main", "run", *map(str, places), *flags]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)


def score(data: Path, exam: str, folder: Path) -> Counter[tuple[str, str]]:
    """Print an exam's scores, and count the kinds that were given to its natural cases."""
    key, rows, kinds = key_of(data / exam), [], Counter[tuple[str, str]]()
    for row in key:
        row["fold"] = fold_of(row.get("source", ""), row["item"], is_planted(f": {row['class']}"))
    docs = {path.name: pd.read_parquet(path).doc for path in (data / exam / "corpus").iterdir()}
    for fold in range(FOLDS):
        output, own = folder / str(fold) / exam, {row["doc"]: row for row in key if row["fold"] == fold}
        rows.append((cleaned := pd.read_parquet(output / "data"))[cleaned.doc.isin(own)])
        leaks = pd.read_parquet(output / "evidence" / "matches").query("decision == 'leak'")
        for leak in leaks.drop_duplicates(["shard", "row", "item"]).itertuples():
            if (case := own.get(docs[leak.shard][leak.row])) and case["item"] == leak.item:
                kinds[case["class"].removeprefix("natural-").removesuffix("-short"), leak.kind] += 1
    (folder / exam).mkdir(exist_ok=True)
    pd.concat(rows).to_parquet(folder / exam / "rows.parquet")
    subprocess.run([sys.executable, data / "exam" / "score.py", folder / exam, "--exam", data / exam], check=True)
    return kinds


def main(data: Path, folder: Path, *flags: str) -> None:
    confidence, folds = np.zeros(len(PAIRS)), folds_of(PAIRS)
    for fold in range(FOLDS):
        tables = fit(lambda pairs, fold=fold: folds_of(pairs) != fold)
        rows = PAIRS[list(COLUMNS["related"])][folds == fold].to_numpy()
        confidence[folds == fold] = probability(Model.of(tables).related, rows)
        run_with(tables, {exam: data / exam / "corpus" for exam in EXAMS}, data, folder / str(fold), *flags)
    kinds = sum((score(data, exam, folder) for exam in EXAMS), Counter())
    for name in ("variant", "same"):
        cut = sum(count for (each, _), count in kinds.items() if each == name)
        print(f"Natural cases labelled {name} that were cut: {cut}, of which named variant: {kinds[name, 'variant']}")
    drawn = PAIRS.assign(confidence=confidence)[PAIRS.provenance.str.startswith("model-labelled")]
    print(pd.crosstab(pd.cut(drawn.confidence, [0, 0.2, 0.35, 0.5, 0.7, 0.9, 0.97, 1]), drawn.label))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), *sys.argv[3:])
