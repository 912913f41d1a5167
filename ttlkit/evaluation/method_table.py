"""The one list of built-in methods. Reading it imports none of them, and so does not load torch."""

from difflib import get_close_matches
from importlib import import_module
from typing import NamedTuple

from ttlkit.methods.base import Method, Need
from ttlkit.support.errors import InputError

_TTL = "Imam et al., arXiv 2407.15913"
_TTR = "Think Twice, ICCV 2025"
_TPT = "Shu et al., NeurIPS 2022"
_CLIP = "Radford et al., ICML 2021"
_ALIGN = "Hassan et al., NeurIPS 2023"
_TIE = "Lu, Chai and Wang, ICLR 2025"
_OURS = "this project"

_LABELLED = Need.TRAINING_IMAGES, Need.LABELS
_DETECTOR = Need.GENERAL_PROMPT, Need.OTHER_MODEL


class Entry(NamedTuple):
    """One built-in method. `needs` are those of its default settings, and a test holds them to the class."""

    name: str
    place: str  # the module below `ttlkit`, and the class
    source: str
    summary: str
    needs: tuple[Need, ...] = ()

    @property
    def kind(self) -> str:
        """What an image's answer depends on."""
        if Need.WHOLE_SET in self.needs:
            return "whole set"
        return "stream" if Need.STREAM in self.needs else "one image"

    @property
    def extra_needs(self) -> str:
        """The needs that the kind does not already state, as text."""
        return ", ".join(need for need in self.needs if need not in (Need.STREAM, Need.WHOLE_SET))

    def load(self) -> type[Method]:
        module, _, name = self.place.rpartition(".")
        return getattr(import_module(f"ttlkit.{module}"), name)


# fmt: off
_ENTRIES = [
    Entry("clip", "methods.clip.CLIP", _CLIP,
          "Compares the image with one prompt for each class."),
    Entry("ensemble", "methods.clip.Ensemble", _CLIP,
          "Compares the image with the mean of 80 prompts for each class."),
    Entry("ttl", "methods.ttl.TTL", _TTL,
          "Adapts the image encoder so that it is surer of 64 crops of the image, then classifies it."),
    Entry("ttl-fast", "methods.ttl_fast.TTLFast", _OURS,
          "Keeps CLIP's answer where CLIP is sure, and otherwise runs TTL on as few crops as it needs."),
    Entry("ttr", "methods.ttr.TTR", _TTR,
          "Finds the object among the image's patches, hides the rest, and classifies again.",
          (Need.GENERAL_PROMPT, Need.STREAM)),
    Entry("ttr-plus", "methods.ttr_plus.TTRPlus", _OURS,
          "Classifies the object's patches, less the bias that earlier backgrounds have shown.",
          (Need.GENERAL_PROMPT, Need.STREAM)),

    # The methods that learn from the other test images.
    Entry("consensus", "methods.consensus.Consensus", _OURS,
          "Labels the photos together, so that those which look alike correct each other.",
          (Need.WHOLE_SET,)),
    Entry("tda", "baselines.tda.TDA", "Karmanov et al., CVPR 2024",
          "Keeps the surest earlier images of each class, and lets them vote on the next.", (Need.STREAM,)),
    Entry("transclip", "baselines.transclip.TransCLIP", "Zanella, Gérin and Ben Ayed, NeurIPS 2024",
          "Fits one cluster of images to each class, and makes neighbours agree.", (Need.WHOLE_SET,)),
    Entry("stata", "baselines.stata.StatA", "Zanella et al., CVPR 2025",
          "Fits TransCLIP's clusters, but holds those with few images near their prompts.",
          (Need.WHOLE_SET,)),

    # The methods that TTL is compared with.
    Entry("view-mean", "baselines.view_mean.ViewMean", _OURS,
          "Averages the probabilities of TTL's crops, and adapts nothing."),
    Entry("zero", "baselines.zero.Zero", "Farina et al., NeurIPS 2024",
          "Lets the crops of which CLIP is surest vote."),
    Entry("mta", "baselines.mta.MTA", "Zanella and Ben Ayed, CVPR 2024",
          "Classifies the densest point among the embeddings of the crops."),
    Entry("calip", "baselines.calip.CALIP", "Guo et al., AAAI 2023",
          "Lets patches and class prompts attend to each other, with nothing to train."),
    Entry("tpt", "baselines.tpt.TPT", _TPT,
          "Tunes the prompt's first words for each image, so that its crops agree."),
    Entry("tpt-augmix", "baselines.tpt_augmix.AugMixTPT", _TPT,
          "Runs TPT on crops that AugMix has distorted."),
    Entry("text-lora", "baselines.text_lora.TextLoRA", _TTL,
          "Takes TTL's step in the text encoder instead of the image encoder."),
    Entry("visual-prompt", "baselines.visual_prompt.VisualPrompt", _TTL,
          "Takes TPT's step on extra tokens in the image encoder."),
    Entry("multimodal-prompt", "baselines.multimodal_prompt.MultimodalPrompt", _TTL,
          "Takes TPT's step on extra tokens in both encoders."),
    Entry("promptalign", "baselines.promptalign.PromptAlign", _ALIGN,
          "Tunes prompts in both encoders so that the image's statistics match a source dataset's.",
          (Need.TRAINING_IMAGES,)),
    Entry("promptalign-trained", "baselines.promptalign.TrainedPromptAlign", _ALIGN,
          "Runs PromptAlign from prompts that were first trained on labelled images.", _LABELLED),
    Entry("coop", "baselines.coop.CoOp", "Zhou et al., IJCV 2022",
          "Learns the prompt's first words from a few labelled images.", _LABELLED),
    Entry("cocoop", "baselines.cocoop.CoCoOp", "Zhou et al., CVPR 2022",
          "Learns CoOp's words, and a small network that shifts them for each image.", _LABELLED),
    Entry("tent", "baselines.tent.Tent", "Wang et al., arXiv 2006.10726",
          "Keeps training the image encoder's norms to be surer of the images so far.", (Need.STREAM,)),

    # The methods that TTR is compared with.
    Entry("orth-cali", "baselines.orth_cali.OrthCali", "Chuang et al., arXiv 2302.00070",
          "Removes the directions of named misleading attributes from the class prompts.",
          (Need.ATTRIBUTE_PROMPTS,)),
    Entry("perception-clip", "baselines.perception_clip.PerceptionCLIP", "An et al., arXiv 2308.01313",
          "Infers the image's context first, then classifies it given that context.",
          (Need.ATTRIBUTE_PROMPTS,)),
    Entry("roboshot", "baselines.roboshot.RoboShot", "Adila et al., arXiv 2309.04344",
          "Removes harmful directions from the image's embedding, and strengthens helpful ones.",
          (Need.ATTRIBUTE_PROMPTS,)),
    Entry("tie-star", "baselines.tie.TIEStar", _TIE,
          "Moves the image's embedding away from the attribute that CLIP sees in it.",
          (Need.ATTRIBUTE_PROMPTS, Need.TRAINING_IMAGES)),
    Entry("tie", "baselines.tie.TIE", _TIE,
          "Moves the image's embedding away from its true attribute.",
          (Need.ATTRIBUTE_PROMPTS, Need.TRAINING_IMAGES, Need.GROUP_LABELS, Need.TEST_GROUP_LABELS)),
    Entry("bend-vlm", "baselines.bend_vlm.BendVLM", "Gerych et al., arXiv 2411.04420",
          "Moves each class prompt until it is equally near the images of every attribute.",
          (Need.ATTRIBUTE_PROMPTS, Need.TRAINING_IMAGES, Need.GROUP_LABELS)),
    Entry("ttlsa", "baselines.ttlsa.TTLSA", "Sun et al., arXiv 2211.15646",
          "Weighs each group by how common it has been among the latest images.",
          (*_LABELLED, Need.GROUP_LABELS, Need.STREAM)),
    Entry("gdino", "baselines.detectors.GDINO", _TTR,
          "Classifies the box in which Grounding DINO finds the object.", _DETECTOR),
    Entry("gdino-sam", "baselines.detectors.GDINOSAM", _TTR,
          "Hides all but SAM's outline of the object that Grounding DINO finds.", _DETECTOR),
    Entry("detr", "baselines.detectors.DETRCrop", _OURS,
          "Classifies the box in which DETR finds the object.", _DETECTOR),
    Entry("detr-sam", "baselines.detectors.DETRSAM", _OURS,
          "Hides all but SAM's outline of the object that DETR finds.", _DETECTOR),
    Entry("true-box", "baselines.detectors.TrueBox", _OURS,
          "Hides everything outside the dataset's own box around the object.", (Need.ANNOTATIONS,)),
    Entry("true-mask", "baselines.detectors.TrueMask", _OURS,
          "Hides everything outside the dataset's own outline of the object.", (Need.ANNOTATIONS,)),
]
# fmt: on

METHODS = {entry.name: entry for entry in _ENTRIES}


def find_entry(name: str) -> Entry:
    """The entry of that name, in any letter case."""
    if name.lower() not in METHODS:
        close = "".join(f" Did you mean {match}?" for match in get_close_matches(name.lower(), METHODS, n=1))
        raise InputError(
            f"Unknown method '{name}'; write NAME[:SETTING=VALUE] or file.py:Class.{close} "
            f"Names: {', '.join(sorted(METHODS))}."
        )
    return METHODS[name.lower()]
