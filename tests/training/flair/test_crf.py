import torch
from flair.models.sequence_tagger_utils.viterbi import ViterbiLoss

from maskwire.training.flair.crf import CrfLoss, start_from_bioes
from maskwire.training.flair.embeddings import dictionary_of

TAGS = ["O", *(f"{place}-{label}" for label in ("A", "B") for place in "SBEI"), "<START>", "<STOP>"]


def test_the_loss_and_its_gradients_are_flairs():
    torch.manual_seed(0)
    emissions, transitions = (torch.randn(*size, len(TAGS), requires_grad=True) for size in ((3, 5), (len(TAGS),)))
    lengths, gold = torch.tensor([5, 3, 1]), torch.randint(9, (9,))

    def results(loss_function):
        loss = loss_function((emissions[..., None] + transitions, lengths, transitions), gold)
        return loss, *torch.autograd.grad(loss, (emissions, transitions))

    torch.testing.assert_close(results(CrfLoss(TAGS)), results(ViterbiLoss(dictionary_of(TAGS, False))))


def test_at_the_start_an_entity_must_be_opened_and_closed_under_one_label():
    transitions = torch.ones(len(TAGS), len(TAGS))
    start_from_bioes(transitions, TAGS)

    def after(tag):
        return {to for to, score in zip(TAGS, transitions[:, TAGS.index(tag)], strict=True) if score == 0}

    assert after("B-A") == after("I-A") == {"I-A", "E-A"}
    assert after("<START>") == after("O") == after("E-B") == {"O", "S-A", "B-A", "S-B", "B-B", "<STOP>"}
