"""What `cbqg generate` adds to a bare pipeline that gets its texts ready-made and scores nothing."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import hf_cbqg
from hf_cbqg.generation.writer import Writer

BARE = """
import json, sys, hf_cbqg
generator = hf_cbqg.load_generator(json.loads(sys.argv[2]))
generator.writer._specificities = lambda hypotheses, settings: [0.5] * len(hypotheses)
generator(json.load(open(sys.argv[1])))
"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder")
parser.add_argument("--model")
parser.add_argument("--rounds", type=int, default=2)
options = parser.parse_args()

texts = []
Writer.write = lambda _, batch, *more, **named: texts.extend(batch) or [[]] * len(batch)
list(hf_cbqg.generate(options.folder, options.model))
seconds = {"pipeline": [], "command": []}
with tempfile.TemporaryDirectory() as scratch:
    Path(scratch, "texts.json").write_text(json.dumps(texts))
    for number in range(options.rounds):
        command = ["-m", "cbqg_cli", "generate", options.folder, "--output", f"{scratch}/{number}.jsonl"]
        for name, arguments in {
            "pipeline": ["-c", BARE, f"{scratch}/texts.json", json.dumps(options.model)],
            "command": command + (["--model", options.model] if options.model else []),
        }.items():
            start = time.perf_counter()
            subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
            seconds[name].append(time.perf_counter() - start)
bare, whole = map(statistics.median, seconds.values())
print(f"{len(texts)} passages: pipeline {bare:.1f} s, command {whole:.1f} s, {100 * (whole / bare - 1):+.1f}%")
