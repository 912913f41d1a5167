"""Methods, datasets and backbones as the book's prose spells them."""

from bookkit.comparisons import MEAN
from ttlkit.data.manifests import read_manifest

# Any other method's name is an acronym.
_METHODS = {
    "bend-vlm": "BendVLM",
    "cocoop": "CoCoOp",
    "consensus": "Consensus",
    "coop": "CoOp",
    "detr-sam": "DETR + SAM",
    "ensemble": "Prompt ensemble",
    "gdino-sam": "Grounding DINO + SAM",
    "multimodal-prompt": "Multi-modal prompt",
    "orth-cali": "Orth-Cali",
    "perception-clip": "PerceptionCLIP",
    "promptalign": "PromptAlign",
    "promptalign-trained": "Trained PromptAlign",
    "roboshot": "RoboShot",
    "stata": "StatA",
    "text-lora": "Text LoRA",
    "tie-star": "TIE∗",
    "tpt-augmix": "TPT with AugMix",
    "tpt:weighted=true": "Weighted TPT",
    "transclip": "TransCLIP",
    "true-box": "True box",
    "ttl-fast": "TTL-fast",
    "ttl:weighted=false": "Unweighted TTL",
    "ttr-plus": "TTR-plus",
    "view-mean": "Mean of the views",
    "view-mean:weighted=true": "Weighted mean of the views",
    "visual-prompt": "Visual prompt",
}


def name(method: str) -> str:
    """Such as "TTL, steps=3" for `ttl:steps=3`."""
    head, *settings = method.split(":")
    return _METHODS.get(method) or ", ".join([_METHODS.get(head, head.upper()), *settings])


def title(dataset: str) -> str:
    """Such as "EuroSAT" for `eurosat`."""
    return "Mean" if dataset == MEAN else read_manifest(dataset).title


def architecture(backbone: str) -> str:
    """Such as "ViT-B/16" for `ViT-B-16/openai`."""
    return "/".join(backbone.partition("/")[0].rsplit("-", 1))
