"""A control for TTL: the same views, and no gradient step."""

from dataclasses import dataclass

from torch import Tensor

from ttlkit.baselines.parts.multiview import MultiView
from ttlkit.entropy import confidence_weights, entropy
from ttlkit.sample import Sample
from ttlkit.task import Task


@dataclass(frozen=True)
class ViewMean(MultiView):
    """The mean probability over the views."""

    name = "view-mean"

    weighted: bool = False  # by TTL's β, so that sure views count more

    def classify(self, sample: Sample, task: Task) -> Tensor:
        log_p = task.logits(sample.embeddings(self.views)).log_softmax(-1)  # [views, classes]
        if self.weighted:
            log_p = log_p + confidence_weights(entropy(log_p)).log()[:, None]
        return log_p.logsumexp(0).log_softmax(-1)
