"""Builds verdicts.csv, beside this script, from a clone of github.com/princeton-nlp/LLMBar."""

import argparse
import csv
import json
import sys
from pathlib import Path

SETS = ["Natural", "Adversarial/Neighbor", "Adversarial/GPTInst", "Adversarial/GPTOut", "Adversarial/Manual"]
PROMPTS = ["CoT", "Metrics", "Metrics_Reference", "Reference", "Swap", "Swap_CoT", "Vanilla"]
JUDGES = {
    "GPT-4": [*PROMPTS, "Vanilla_1shot", "Vanilla_2shot", "Vanilla_NoRules"],
    "PaLM2": [*PROMPTS, "Vanilla_NoRules"],
}
# LLMBar numbers the two answers, and records no winner where it could not read the reply.
ANSWERS = {"1": "a", "2": "b", None: ""}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="the folder of your clone")
    clone = parser.parse_args().clone
    rows = []
    try:
        for name in SETS:
            rows += read_set(clone / "Dataset/LLMBar" / name)
    except FileNotFoundError as error:
        sys.exit(f"{error.filename} is missing. Name a whole clone of https://github.com/princeton-nlp/LLMBar.")
    table = Path(__file__).with_name("verdicts.csv")
    with table.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["id", *rows[0]], lineterminator="\n")
        writer.writeheader()
        for number, row in enumerate(rows, start=1):
            writer.writerow({"id": f"p{number:03}", **row})
    print(f"Wrote {len(rows)} pairs to {table}")


def read_set(folder):
    """Returns a row for each pair of one set, with its label and each judge's winner in both orders."""
    pairs = json.loads((folder / "dataset.json").read_bytes())
    rows = [{"set": folder.name.lower(), "better": ANSWERS[str(pair["label"])]} for pair in pairs]
    for model, prompts in JUDGES.items():
        for prompt in prompts:
            column = f"{model}_{prompt}".lower().replace("-", "")
            judged = json.loads((folder / "evaluators" / model / prompt / "result.json").read_bytes())
            for row, pair in zip(rows, judged, strict=True):
                # Some prompts take several steps, and the last one decides.
                last = pair["results"][-1]
                row[f"{column}_1"] = ANSWERS[last["swap = False"]["winner"]]
                row[f"{column}_2"] = ANSWERS[last["swap = True"]["winner"]]
    return rows


if __name__ == "__main__":
    main()
