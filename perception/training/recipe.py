"""A recipe: the TOML file that says how to train a pack."""

import tomllib
from pathlib import Path
from typing import Self

from pydantic import Field, ValidationError, model_validator

from perception.errors import InputError
from perception.manifest import GATE, RECOGNISER, TRUNK, BackboneSpec, DecoderKind, Name, Spec, describe

RECIPES = Path(__file__).parent / "recipes"


class Source(Spec):
    """How one dataset's frames are drawn."""

    share: float = Field(1.0, gt=0)
    """Its part of the draws, relative to the pathway's other datasets."""
    views: int | None = Field(None, gt=0)
    """How many fixed augmentations each frame has, with cached trunk outputs. By default every draw is a new one."""
    boxes: bool = True
    """False for boxes that are drawn to other rules than the pathway's. They then only say where to cut."""
    optional: bool = False
    """Whether to go on when the data folder lacks it."""


class Calibration(Spec):
    """Settings that take effect without retraining."""

    precision: float = Field(0.8, gt=0.5, lt=1)
    """The probability from which a label is present, and the precision that it must then reach to be validated."""
    absent: float = Field(0.15, gt=0, le=0.5)
    """The probability below which it is absent."""
    calibrate_on: tuple[str, ...] = ()
    """Further datasets, whose operations are used wherever the weights never saw them."""
    folds: int = Field(0, ge=0)
    """Train this many more times, each without some of the training operations, to calibrate on those too."""
    smoothing: float = Field(0.0, ge=0)
    confirm: float = Field(0.0, ge=0, lt=1)
    """How far from its threshold towards 1 an episode's best score must get."""
    sure: float = Field(0.0, ge=0, le=1)
    """The score that one frame of a brief episode must reach."""
    any_procedure: tuple[str, ...] = ()
    """Labels that hold for every procedure. The others hold for those that they were trained on."""


class PathwayRecipe(Calibration):
    task: Name
    decoder: DecoderKind
    data: dict[str, Source] = Field(min_length=1)
    labels: list[str] | None = None
    """By default, all that the training frames show."""
    groups: dict[str, list[str]] = Field(default_factory=dict)
    """Mask labels that include others, as `instrument` includes `hook`."""
    auxiliary: Name | None = None
    """A task whose labels the decoder learns too, and reads."""
    expect_from: tuple[Name, ...] = ()
    """Tasks whose labels stand in, through how often they coincide, on frames that lack this task's."""
    start_from: Name | None = None
    """A finished pathway whose adapter this one starts from. Its own name goes on from the pack that is extended."""
    retain: float = Field(0.0, ge=0, lt=1)
    """For a pathway that starts from itself, the share of the earlier weights in the final ones."""
    rests_on: tuple[Name, ...] = ()
    """Pathways whose scores it reads. It goes on from the first of them, and adapts only the last block."""
    needs: dict[str, list[str]] = Field(default_factory=dict)
    """For a label, those under it of which one must be there. By default its first word, if that is one."""
    pasting: float = Field(0.0, ge=0, le=1)
    """The share of draws into which pieces of other frames are pasted."""
    pasted: list[str] | None = None
    """The labels of those pieces. By default all."""
    rank: int = Field(16, ge=0)
    """With 0, a label is learnt from the scores of its `needs` alone."""
    width: int = Field(256, ge=16)
    steps: int = Field(gt=0)
    decoder_steps: int = Field(0, ge=0)
    """How many of the first steps train the decoder alone."""
    batch: int = Field(8, gt=1)
    """Frames per step in each process."""
    learning_rate: float = Field(gt=0)
    weight_decay: float = Field(0.05, ge=0)
    patches: float = Field(1.0, gt=0, le=1)
    """The share of patches that a step looks at. Fewer is both faster and an augmentation."""
    validations: int = Field(4, gt=0)

    @model_validator(mode="after")
    def _options_suit_the_decoder(self) -> Self:
        if self.decoder in ("masks", "boxes") and (self.patches < 1 or self.auxiliary or self.expect_from):
            raise ValueError("patches, auxiliary and expect_from are for the decoders `labels` and `phases`")
        if self.pasting and self.decoder not in ("masks", "boxes"):
            raise ValueError("pasting is for the decoders `masks` and `boxes`")
        if self.rests_on and (self.decoder != "labels" or self.auxiliary):
            raise ValueError("rests_on is for the decoder `labels`, in place of auxiliary")
        if not (self.rank or self.rests_on):
            raise ValueError("a rank of 0 is for a pathway that rests on others")
        if self.retain and not self.start_from:
            raise ValueError("retain is for a pathway that starts from itself")
        if self.folds == 1:
            raise ValueError("folds must be 0, or at least 2")
        return self


class GateRecipe(Spec):
    data: dict[str, Source] = Field(min_length=1)
    outside: dict[str, list[tuple[float, float]]] = Field(default_factory=dict)
    """For each operation, the spans of seconds in which the camera is out of the body."""
    frames: int = Field(3000, gt=1)
    patterns: int = Field(160, gt=1)
    """How many made-up pictures, such as colour bars and screens, it learns to refuse."""


class RecogniserRecipe(Spec):
    data: dict[str, Source] = Field(min_length=2)
    """Datasets of the pack's procedure, and of at least one other."""
    frames: int = Field(1400, gt=1)
    other_frames: int = Field(700, gt=1)
    kept: float = Field(0.92, gt=0.5, lt=1)
    kept_alone: float = Field(0.935, gt=0.5, lt=1)
    """The shares of the procedure's held-out frames that must reach the bar for a recording, and that for a still."""


class Recipe(Spec):
    name: str
    licence: str
    extends: str | None = None
    """A pack to add to: `starter`, a folder, or another recipe, which is trained first."""
    procedure: str | None = None
    backbone: BackboneSpec | None = None
    quantise: bool = False
    """Whether the trunk runs in 8 bits, in training too, on processors that are faster so."""
    seed: int = 0
    validate_on: tuple[str, ...] = ()
    """Operations of the `train` split whose pictures count as `val`."""
    labels_from: tuple[str, ...] = ()
    """Datasets in which a frame's other labels are looked up, by operation and time."""
    gate: GateRecipe | None = None
    recogniser: RecogniserRecipe | None = None
    pathways: dict[Name, PathwayRecipe] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.backbone is None) == (self.extends is None):
            raise ValueError("give either `backbone` or `extends`")
        tasks = {each.task for each in self.pathways.values()}
        if {GATE, TRUNK, RECOGNISER} & self.pathways.keys() or RECOGNISER in tasks:
            raise ValueError(f"a pathway cannot be named {GATE}, {TRUNK} or {RECOGNISER}")
        if self.recogniser and not self.procedure:
            raise ValueError("a recogniser needs the pack's `procedure`")
        if not (self.pathways or self.recogniser):
            raise ValueError("give `pathways` or a `recogniser`")
        return self


def shipped_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(RECIPES.glob("*.toml"))}


def load_recipe(name: str) -> Recipe:
    """Read a recipe that ships with SurgEye, or a TOML file."""
    shipped = shipped_recipes()
    path = shipped.get(name.lower().replace("_", "-"), Path(name))
    if not path.is_file():
        raise InputError(f"There is no recipe {name!r}. Give a TOML file or one of: {', '.join(shipped)}.")
    try:
        return Recipe.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error
    except ValidationError as error:
        raise InputError(f"{path} is not a valid recipe: {describe(error)}") from error
