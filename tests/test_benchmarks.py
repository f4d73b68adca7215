import json
import subprocess
import sys
from pathlib import Path


def test_the_gpu_benchmark_runs_on_the_cpu():
    script = Path(__file__).parents[1] / "benchmarks" / "gpu.py"
    sizes = ["--messages", "100", "--compared", "100", "--batches", "16", "--feeders", "1", "2", "--seconds", "0.1"]
    done = subprocess.run([sys.executable, script, "--device", "cpu", *sizes], capture_output=True, check=True)
    figures = json.loads(done.stdout)
    assert [row["feeders"] for row in figures["sweep"]] == [1, 2]
    # This is torch's full precision against ONNX Runtime's int8.
    assert figures["same_output_as_cpu"] >= 0.95
