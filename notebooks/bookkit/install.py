"""Install the project into a running kernel, such as Colab's. Each chapter's first cell runs this."""

import importlib
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

# Colab has loaded some of these before the first cell runs, and half of an old library with half of a new
# one fails. Its torch is built for its GPU. So pip must choose the other packages to fit these.
KEPT = ("matplotlib", "numpy", "pandas", "pillow", "torch", "torchvision")


def pins() -> list[str]:
    """Requirements that hold each of the kept libraries at the version that Python would import."""
    installed = {each.name.lower(): each.version for each in reversed(list(distributions())) if each.name}
    return [f"{name}=={installed[name]}" for name in KEPT if name in installed]


def install(project: Path) -> None:
    command = [sys.executable, "-m", "pip", "install", "--quiet", f"{project}[notebooks]", *pins()]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"pip could not install ttlkit beside {', '.join(pins())}:\n{done.stderr}")
    sys.path.append(str(project / "notebooks"))  # for bookkit
    importlib.invalidate_caches()


if __name__ == "__main__":
    install(Path(__file__).resolve().parents[2])
