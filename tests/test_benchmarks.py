import json
import subprocess
import sys
from pathlib import Path


def test_the_gpu_benchmark_runs_on_the_cpu_and_several_processes_give_the_results_of_one():
    script = Path(__file__).parents[1] / "benchmarks" / "gpu.py"
    command = [sys.executable, script, "--device", "cpu", "--messages", "200", "--batch", "16", "--processes", "2"]
    figures = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert (figures["processes"], figures["same_output_as_cpu"], figures["gpu_busy"]) == (2, 1, None)
