"""Store the answers that TTL's chapters draw on a free photo: python scripts/record_photo_answers.py

It needs ttlkit[notebooks], and takes under a minute once the weights are downloaded.
"""

import json

import pandas as pd

import ttlkit
from bookkit import examples
from ttlkit.evaluation.specs import parse_method
from ttlkit.methods.base import Scores
from ttlkit.sample import Batch

BOTH = ["clip", "ttl", "view-mean", "view-mean:weighted=true", "zero", "mta"]
METHODS = {
    "whole": [
        *BOTH,
        *("ensemble", "calip", "tpt", "text-lora", "visual-prompt", "multimodal-prompt"),
        *("ttl:views=1", "ttl:views=8", "ttl:rho=0.1", "ttl:steps=3"),
    ],
    "shrunk": BOTH,
}


def main() -> None:
    model = ttlkit.ZeroShot(list(examples.CLASSES))
    rows = []
    for which, photo in examples.free_photos().items():
        sample = model.sample(photo)
        for method in METHODS[which]:
            result = parse_method(method).scores(Batch([sample]), model.task)
            logits, (details,) = result if isinstance(result, Scores) else (result, [{}])
            confidence, prediction = logits[0].detach().float().softmax(-1).max(-1)
            details.pop("embedding", None)
            rows.append([which, method, int(prediction), float(confidence), sample.seed, json.dumps(details)])
    table = pd.DataFrame(rows, columns=["photo", "method", "prediction", "confidence", "seed", "details"])
    table.to_csv(examples.STORED, index=False, float_format="%.4f", lineterminator="\n")


if __name__ == "__main__":
    main()
