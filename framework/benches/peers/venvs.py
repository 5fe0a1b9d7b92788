"""Installs each peer, on demand, in a virtual environment of its own."""

import os
import subprocess
import sys
from pathlib import Path


def python_with(package: str, version: str) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    venv = cache / "policy-manager" / "peers" / f"{package}-{version}"
    python, finished = venv / "bin" / "python", venv / "installed"
    if not finished.exists():
        print(f"Installing {package} {version} in {venv}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", venv], check=True)
        # Compiling every dependency takes minutes, and most of them are never imported.
        install = ["-m", "pip", "install", "--quiet", "--no-compile", f"{package}=={version}"]
        subprocess.run([str(python), *install], stdout=sys.stderr, check=True)
        finished.touch()
    return python
