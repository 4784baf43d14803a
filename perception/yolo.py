"""The only module that imports ultralytics, with its network use off and its side effects undone."""

import os
import tempfile

import cv2
import PIL.Image
import torch  # Before ultralytics, which would leave it a single thread.

os.environ["YOLO_OFFLINE"] = "1"
os.environ["YOLO_AUTOINSTALL"] = "0"
os.environ.setdefault("YOLO_VERBOSE", "0")  # It logs to stdout, which may be carrying JSON.

_open, _save, _threads = PIL.Image.open, torch.save, cv2.getNumThreads()
_environment = dict(os.environ)
with tempfile.TemporaryDirectory() as _settings:
    os.environ["YOLO_CONFIG_DIR"] = _settings
    from ultralytics.engine.results import Boxes
    from ultralytics.nn.modules import Conv, Detect
    from ultralytics.trackers.byte_tracker import BYTETracker
    from ultralytics.utils.loss import v8DetectionLoss
PIL.Image.open, torch.save = _open, _save  # Its `open` tries to install a package when it meets a bad image.
cv2.setNumThreads(_threads)
for _name in {"OMP_NUM_THREADS", "YOLO_CONFIG_DIR"} - _environment.keys():
    os.environ.pop(_name, None)

__all__ = ["BYTETracker", "Boxes", "Conv", "Detect", "v8DetectionLoss"]
