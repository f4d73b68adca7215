"""The package as users get it: a wheel built from a git URL, in a new environment, away from the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

from helpers import environment

ROOT = Path(__file__).parents[1]


def test_an_install_from_a_git_url_runs_the_demo_without_torch(tmp_path):
    def run(*command, cwd=tmp_path):
        done = subprocess.run(command, cwd=cwd, env=environment(), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    source = tmp_path / "source"
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    run("git", "init", "-q", cwd=source)
    run("git", "add", "-A", cwd=source)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-qm", "test", cwd=source)
    run(sys.executable, "-m", "venv", "env")
    # Without the constraints, since users get the newest release of each dependency.
    run("env/bin/pip", "install", "-q", f"git+{source.as_uri()}")
    shutil.rmtree(source)

    assert "8 published" in run("env/bin/maskwire", "demo")
    assert "torch" not in run("env/bin/pip", "freeze").replace(tmp_path.name, "")
