"""An open_clip model, taken apart so that methods can run it in stages."""

from ttlkit.backbone.model import Backbone

__all__ = ["Backbone"]
