"""Pixels in, evidence out. Importing this package does not import torch.

Every other package builds on this one, so Hugging Face's telemetry is turned off here, whatever the way in.
"""

import os
import sys

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
if _hub := sys.modules.get("huggingface_hub.constants"):  # A notebook came to it first, and it has read the variable.
    vars(_hub)["HF_HUB_DISABLE_TELEMETRY"] = True
