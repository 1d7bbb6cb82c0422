"""Usage: launch.py REPORT LIMIT COMMAND...  Writes the command's seconds and peak MB."""

import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

report, limit, *command = sys.argv[1:]
start = time.perf_counter()
process = subprocess.Popen(command)
signal.signal(signal.SIGALRM, lambda *_: process.kill())
signal.setitimer(signal.ITIMER_REAL, float(limit))
status = process.wait()
seconds = time.perf_counter() - start
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
Path(report).write_text(f"{seconds} {peak}")
sys.exit(status != 0)
