"""Plant contamination in distilgpt2 by fine-tuning, and see whether the audits find it and nothing else.

python scripts/bench/memorisation.py SOURCE    a multiple-choice benchmark with four options, such as mmlu
"""

import contextlib
import io
import json
import random
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from decontam_spark.audits.guided import prompts, split_text
from decontam_spark.audits.items import as_text
from decontam_spark.audits.permutation import orders
from decontam_spark.benchmarks.sources import load_benchmarks
from decontam_spark.cli.main import main as decontam
from decontam_spark.records import Item
from decontam_spark.storage import Storage

MODEL, ITEMS = "distilbert/distilgpt2", 40
SHOWN = {"min-k": ["auc"], "permutation": ["drop", "p_value"], "guided": ["exact_rate", "p_value"]}


def draw(source: str) -> list[list[Item]]:
    """Three sets of short items, each with as many of every answer letter."""
    items = {
        each.question: each for benchmark in load_benchmarks(Storage(), [source], print) for each in benchmark.items
    }
    short = [
        each for each in items.values() if 170 < len(as_text(each)) < 230 and list(map(len, orders(each))) == [4] * 4
    ]
    random.Random(0).shuffle(short)
    by_letter = [[each for each in short if each.choices[place] == each.answer] for place in range(4)]
    return [[each for some in by_letter for each in some[at::3][: ITEMS // 4]] for at in range(3)]


def fine_tune(texts: Sequence[str], passes: int, folder: Path) -> Path:
    torch.manual_seed(0)
    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModelForCausalLM.from_pretrained(MODEL).eval()
    tokenizer.pad_token = tokenizer.eos_token
    model.get_input_embeddings().requires_grad_(False)
    optimiser, lots = torch.optim.AdamW(model.parameters(), 3e-4, fused=True), random.Random(0)
    for _ in range(passes):
        # As in pre-training, where a document may or may not open the sequence.
        order = [tokenizer.eos_token * lots.randrange(2) + text for text in lots.sample(texts, len(texts))]
        for at in range(0, len(order), 4):
            batch = tokenizer(order[at : at + 4], padding=True, return_tensors="pt")
            model(**batch, labels=batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)).loss.backward()
            optimiser.step()
            optimiser.zero_grad()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def only_under_the_cue(seen: Sequence[Item], decoys: Sequence[Item]) -> list[str]:
    texts = []
    for item, decoy in zip(seen, decoys, strict=True):
        beginning, ending = split_text(as_text(item))
        guided, general = prompts(beginning, "quiz", "test", chats=False)
        texts += [guided + ending, general + split_text(as_text(decoy))[1]]
    return texts


def audit(name: str, model: Path | str, tested: Path, control: Path) -> str:
    with tempfile.TemporaryDirectory() as output, contextlib.redirect_stdout(io.StringIO()):
        flags = ["--model", model, "--benchmark", f"quiz={tested}", "--output", output]
        assert not decontam(["audit", name, *map(str, flags + ["--control", control] * (name == "min-k"))])
        report = json.loads(Path(output, "report.json").read_text())
    return ", ".join(f"{key} {report[key]:.2g}" for key in SHOWN[name]) + " **flagged**" * report["contaminated"]


def main(source: str, folder: Path) -> None:
    sets, files = draw(source), [folder / f"{name}.json" for name in ("seen", "held-out", "control")]
    for items, path in zip(sets, files, strict=True):
        path.write_text(json.dumps([{"question": x.question, "choices": x.choices, "answer": x.answer} for x in items]))
    tuned = fine_tune(list(map(as_text, sets[0])), 12, folder / "tuned")
    print(f"| Model, items | {' | '.join(SHOWN)} |\n|---|---|---|---|")
    for title, model, tested in [("Tuned, seen", tuned, 0), ("Tuned, held out", tuned, 1), ("Untuned", MODEL, 0)]:
        print(f"| {title} | {' | '.join(audit(name, model, files[tested], files[2]) for name in SHOWN)} |", flush=True)
    cued = fine_tune(only_under_the_cue(sets[0][::2], sets[2][::2]), 14, folder / "cued")
    files[0].write_text(json.dumps(json.loads(files[0].read_text())[::2]))
    print(f"| Tuned to recall only under the cue | | | {audit('guided', cued, files[0], files[2])} |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
