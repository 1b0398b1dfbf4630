"""How often does factscore's search and verifier agree with the annotators of Factcheck-GPT on their claims?

python scripts/bench/factscore.py factcheck-GPT-benchmark.jsonl [--claims 50] [--passages 5] [--judge MODEL]

The corpus is all the evidence that the file's authors retrieved automatically. The annotators' own evidence is left
out, since it often states the verdict. The claims are the file's, so the splitter is not measured.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

import numpy as np

from decontam_spark.audits.factscore import Options, library_of, verify
from decontam_spark.audits.statistics import with_interval


def read(path: Path) -> tuple[list[tuple[str, bool]], list[str]]:
    """The claims that are labelled true or false, and the distinct evidence."""
    rows = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
    sentences = [sentence for row in rows for sentence in row["sentences"].values()]
    claims = [
        (claim, label)
        for each in sentences
        for claim, label in zip(each["claims"], each["claims_factuality_label"], strict=False)
        if isinstance(label, bool)
    ]
    return claims, list({text: None for each in sentences for some in each["auto_evidence"] for text in some})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--claims", type=int, default=50)
    parser.add_argument("--passages", type=int, default=Options().passages)
    parser.add_argument("--judge", default="")
    given = parser.parse_args()
    claims, evidence = read(given.data)
    sample = random.Random(0).sample(claims, min(given.claims, len(claims)))
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "evidence.jsonl")
        corpus.write_text("".join(json.dumps({"text": text}) + "\n" for text in evidence))
        options = Options(corpus=(str(corpus),), passages=given.passages, judge=given.judge, batch_size=4)
        library = library_of(options)
    checked = verify([claim for claim, _ in sample], "", library, options)
    said, true = np.array([bool(each["supported"]) for each in checked]), np.array([label for _, label in sample])
    figures = {"verifier": options.judge or options.nli, "claims": len(sample), "of": len(claims)}
    figures |= {"corpus_passages": len(library.passages), "majority_class": max(true.mean(), 1 - true.mean())}
    figures |= with_interval("agreement", (said == true).tolist())
    figures |= {
        "true_claims_supported": f"{(said & true).sum()} of {true.sum()}",
        "false_claims_supported": f"{(said & ~true).sum()} of {(~true).sum()}",
        "unparseable": sum(each["supported"] is None for each in checked),
    }
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
