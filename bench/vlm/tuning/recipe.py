"""A tuning run's settings, from a TOML file."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt, ValidationError

from bench.vlm.models.card import Mode
from perception.errors import InputError

RECIPES = {path.stem: path for path in sorted((Path(__file__).parent / "recipes").glob("*.toml"))}


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    model: str
    """A Hugging Face name or a folder."""
    mode: Mode = "lora"
    rank: PositiveInt = 16
    learning_rates: dict[Mode, PositiveFloat] = {}
    processor: dict[str, Any] = {}
    """Options for the model's processor. The tuned checkpoint keeps them."""
    trainer: dict[str, Any] = {}
    """Any of transformers' `TrainingArguments`."""

    @property
    def learning_rate(self) -> float:
        return self.learning_rates.get(self.mode, 1e-5 if self.mode == "full" else 1e-4)


def read_recipe(name: str, *, model: str | None = None, mode: str | None = None, steps: int | None = None) -> Recipe:
    """A recipe by name or path, with what the command line overrides."""
    path = RECIPES.get(name.lower(), Path(name))
    if not path.is_file():
        raise InputError(f"There is no recipe {name}. Name a TOML file or one of: {', '.join(RECIPES)}.")
    try:
        given = {key: value for key, value in {"model": model, "mode": mode and mode.lower()}.items() if value}
        recipe = Recipe.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")) | given)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"Recipe {name}: {'.'.join(map(str, problem['loc']))}: {problem['msg']}.") from error
    except ValueError as error:
        raise InputError(f"{path} is not TOML: {error}.") from error
    return recipe.model_copy(update={"trainer": recipe.trainer | {"max_steps": steps}}) if steps else recipe
