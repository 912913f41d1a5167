"""TTR on TTL's datasets. Neither paper has a general prompt for them: ours were fixed before any was run."""

from collections.abc import Callable, Sequence

import pandas as pd

_PROMPTS = {
    "aircraft": "a photo of an aircraft.",
    "cars": "a photo of a car.",
    "dtd": "a photo of a texture.",
    "eurosat": "a satellite photo of land.",
    "flowers102": "a photo of a flower.",
    "food101": "a photo of food.",
    "pets": "a photo of a pet.",
    "sun397": "a photo of a place.",
    "ucf101": "a photo of a person.",
}


def general_prompt(dataset: str) -> str:
    return _PROMPTS.get(dataset, "a photo of an object.")


def with_general_prompts(
    run: Callable[[str, str], pd.DataFrame], datasets: Sequence[str], method: str = "ttr"
) -> pd.DataFrame:
    """`run(method, dataset)` with each dataset's prompt.

    The rows then leave the prompt out of their method and settings, or the datasets would not pool.
    """
    parts = [run(f"{method}:general={general_prompt(dataset)}", dataset) for dataset in datasets]
    return pd.concat(parts).assign(method=method, settings="{}") if parts else pd.DataFrame()
