"""PSI-AVA: instruments, actions, phases and steps on sparse keyframes of robotic prostatectomies."""

from collections import defaultdict
from functools import cached_property

from perception.datasets.coco import CocoFile, CocoImage
from perception.datasets.dataset import Dataset, flags_of
from perception.datasets.label_files import entry, existing, find, last_number
from perception.datasets.sample import STEP, Sample
from perception.evidence import DETECTION, PHASE


class PsiAva(Dataset):
    format = "psi-ava"
    markers = ("coco_anns/*_anns_*.json", "*/coco_anns/*_anns_*.json")
    procedure = "prostatectomy"

    @cached_property
    def _keyframes(self) -> dict[str, dict[int, tuple[CocoFile, CocoImage]]]:
        """By case and second. The folds list the same keyframes again."""
        keyframes: dict[str, dict[int, tuple[CocoFile, CocoImage]]] = defaultdict(dict)
        for file in (CocoFile(path) for marker in self.markers for path in find(self.root, marker)):
            for image in file.images:
                keyframes[image.name.parent.name].setdefault(last_number(image.name), (file, image))
        return keyframes

    def videos(self) -> list[str]:
        return sorted(self._keyframes)

    def samples(self, video: str) -> list[Sample]:
        samples = []
        for second, (file, image) in sorted(self._keyframes[video].items()):
            instruments = list(file.categories.values())
            boxes = file.boxes(image, instruments)
            labels = {DETECTION: flags_of(instruments, (box.label for box in boxes))}
            with entry(file.path, f"image {image.name}"):
                actions = file.names("action_categories")
                done = (actions[action] for item in image.annotations for action in item["actions"])
                labels["action"] = flags_of(actions.values(), done)
                for task in (PHASE, STEP) if image.annotations else ():  # They are written on the boxes.
                    names = file.names(f"{task}_categories")
                    labels[task] = flags_of(names.values(), [names[image.annotations[0][task]]])
            picture = existing(self.root / "keyframes" / image.name)
            samples.append(self._sample(video, time=float(second), image=picture, labels=labels, boxes=boxes))
        return samples
