"""A Sphinx extension that adds the Colab and repository buttons once the project has an address."""

import re
import subprocess
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.config import Config

_GITHUB = re.compile(
    r"(?:https://github\.com/|git@github\.com:|ssh://git@github\.com/)([\w-]+/[\w.-]+?)(?:\.git)?/?"
)


def public_address(remote: str) -> str:
    """The web address of a GitHub remote; "" for a local path, another host or one with credentials."""
    match = _GITHUB.fullmatch(remote.strip())
    return f"https://github.com/{match[1]}" if match else ""


def origin(folder: Path) -> str:
    command = ["git", "config", "--get", "remote.origin.url"]
    try:
        return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=False).stdout
    except FileNotFoundError:  # git is not installed
        return ""


def add_buttons(app: Sphinx, config: Config) -> None:
    options = config.html_theme_options
    address = options["repository_url"] or public_address(origin(Path(app.srcdir)))
    options["repository_url"] = address
    options["use_repository_button"] = bool(address)
    if public_address(address):  # Colab opens notebooks from GitHub alone
        options["launch_buttons"]["colab_url"] = "https://colab.research.google.com"


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", add_buttons)
    return {"parallel_read_safe": True}
