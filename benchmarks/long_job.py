"""Peak memory of `cbqg generate` on 10,000 and on 100,000 records. A tiny model shows the job's own share soonest."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

with tempfile.TemporaryDirectory() as scratch:
    for count in 10_000, 100_000:
        with (records := Path(scratch, f"{count}.jsonl")).open("w") as file:
            for number in range(count):
                print(
                    json.dumps({"id": number, "text": f"The library has {number} saws that you can borrow."}), file=file
                )
        command = ["-m", "cbqg_cli", "generate", records, "--output", f"{records}.parquet", *sys.argv[1:]]
        _, status, usage = os.wait4(subprocess.Popen([sys.executable, *command]).pid, 0)
        if status:
            sys.exit("The job failed.")
        print(f"{count:,} passages: {usage.ru_maxrss * 1024 / 1e9:.2f} GB", flush=True)
