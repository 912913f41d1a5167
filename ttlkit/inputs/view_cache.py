"""The embeddings of an image's views, kept in a file so that they outlive the process."""

from pathlib import Path

import numpy as np

from ttlkit.support.files import replacing


class ViewFile:
    """`embeddings` has a row for each of the image's first views, and none if the file is missing or cut."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.embeddings = np.load(path)
        except (FileNotFoundError, EOFError, ValueError):
            self.embeddings = np.empty(0)

    def save(self, embeddings: np.ndarray) -> None:
        """Values that are not finite are never stored: the run is about to compute them again in fp32."""
        if np.isfinite(embeddings).all():
            self.embeddings = embeddings
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self.path) as file:
                np.save(file, embeddings)
