"""What the Flair rows know of English: text for their character models, and spaCy's word vectors."""

import os
from functools import cache

from maskwire.core.errors import SetupError
from maskwire.evaluation.corpus import read_unlabelled
from maskwire.training.flair.passages import passages_of

# Not WikiNEuRal, Tweebank or Presidio's set, whose licences allow evaluation only.
CORPORA = (
    *(f"labelled/{name}.*" for name in ("wnut17", "btc", "uner_ewt", "wikigold", "sgd", "multidogo")),
    *(f"labelled/{name}.*" for name in ("restaurants8k", "snips", "hwu64", "slurp")),
    *(f"more/{name}*.jsonl.gz" for name in ("multiwoz", "taskmaster", "nlupp", "banking77", "clinc150")),
    "more/woz.jsonl.gz",
    "unlabelled/*.jsonl.gz",
)


@cache
def english_text(data):
    """Gives the words of each text in the corpora that `data` holds."""
    paths = [path for pattern in CORPORA for path in sorted(data.glob(pattern))]
    return [passage.words for path in paths for passage in passages_of(read_unlabelled(path))]


def spacy_vocabulary(model=None):
    """Gives the vocabulary of a spaCy model, and the model's name with its version."""
    try:
        import spacy

        folder = model or os.environ.get("SPACY_MODEL") or "en_core_web_lg"
        loaded = spacy.load(folder, exclude=["tagger", "parser", "senter", "ner", "lemmatizer"])
    except (ImportError, OSError):
        raise SetupError("install spacy and its model en_core_web_lg, or give a file of vectors") from None
    return loaded.vocab, "{lang}_{name}-{version}".format_map(loaded.meta)
