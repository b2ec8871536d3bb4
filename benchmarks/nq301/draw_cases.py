"""Writes cases.csv: 600 random rows of NQ301 (Kamalloo et al.), from a CSV file with the columns below."""

import csv
import random
import sys
from pathlib import Path

COLUMNS = ["id", "question", "gold", "answer", "correct"]

with Path(sys.argv[1]).open(encoding="utf-8", newline="") as file:
    rows = random.Random(0).sample(list(csv.DictReader(file)), 600)
with Path(__file__).with_name("cases.csv").open("w", encoding="utf-8", newline="") as file:
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)
