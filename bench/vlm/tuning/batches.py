"""Conversations as batches whose loss counts only the assistant's words."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

from bench.jsonl import read_lines
from bench.vlm.data.records import Record
from perception.datasets.label_files import open_image
from perception.errors import InputError

IGNORED = -100


class Conversations(torch.utils.data.Dataset[Record]):
    """Checked in full before tuning starts, then read from the file on demand, as there can be millions."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(f"There is no {path}. Make it with `surgeye vlm data`.")
        self.path = path
        self.operations: set[str] = set()
        for line, record in read_lines(path, Record):
            if lost := [image for image in record.images if not (path.parent / image).is_file()]:
                raise InputError(f"{path}, line {line}: there is no image {lost[0]}.")
            self.operations.update([record.operation] if record.operation else [])
        self._offsets = list(self._line_starts())
        if not self._offsets:
            raise InputError(f"{path} holds no conversations.")

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, index: int) -> Record:
        with self.path.open("rb") as file:
            file.seek(self._offsets[index])
            return Record.model_validate_json(file.readline().decode("utf-8-sig"))

    def _line_starts(self) -> Iterator[int]:
        with self.path.open("rb") as file:
            yield from (file.tell() - len(line) for line in file if line.decode("utf-8-sig").strip())


class Collator:
    def __init__(self, processor: Any, folder: Path) -> None:
        self._processor, self._folder = processor, folder

    def __call__(self, records: Sequence[Record]) -> dict[str, torch.Tensor]:
        chats = [record.model_dump(exclude_none=True)["messages"] for record in records]
        batch = self._processor(
            text=[self._processor.apply_chat_template(chat) for chat in chats],
            images=[[self._image(name) for name in record.images] for record in records],
            add_special_tokens=False,
            padding=True,
            padding_side="right",
            return_tensors="pt",
        )
        labels = torch.full_like(batch["input_ids"], IGNORED)
        for row, chat in enumerate(chats):
            # Images come before every answer, so the tokens that they expand to shift all answers alike.
            shift = int(batch["attention_mask"][row].sum()) - self._length(chat)
            for turn in (turn for turn, message in enumerate(chat) if message["role"] == "assistant"):
                answer = slice(shift + self._length(chat[:turn], prompt=True), shift + self._length(chat[: turn + 1]))
                labels[row, answer] = batch["input_ids"][row, answer]
        return {**batch, "labels": labels}

    def _length(self, chat: list[dict[str, Any]], prompt: bool = False) -> int:
        text = self._processor.apply_chat_template(chat, add_generation_prompt=prompt)
        return len(self._processor.tokenizer.encode(text, add_special_tokens=False))

    def _image(self, name: str) -> Any:
        with open_image(self._folder / name) as image:
            return image.convert("RGB")
