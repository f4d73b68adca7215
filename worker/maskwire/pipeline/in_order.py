"""Masks the events of one file or partition, each with the turn before it."""

from collections.abc import Sequence
from dataclasses import replace

from maskwire.core.errors import BadInputError
from maskwire.pipeline.conversations import OpenQuestions
from maskwire.pipeline.masker import Input, Masked, Masker


class InOrder:
    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._questions = OpenQuestions(masker.policy.conversations.look_back)

    def mask(self, inputs: Sequence[Input]) -> list[Masked | BadInputError]:
        """Does as `Masker.mask` for the next events. One that follows a question is masked again, with it."""
        results, questions = self._masker.mask(inputs), self._questions
        turns = (result.turn if isinstance(result, Masked) else None for result in results)
        asked = {index: found for index, turn in enumerate(turns) if (found := questions.take(questions.read_to, turn))}
        again = self._masker.mask([replace(inputs[index], question=question) for index, question in asked.items()])
        for index, result in zip(asked, again, strict=True):
            results[index] = result
        return results
