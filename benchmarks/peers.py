"""What Maskwire is compared with, behind Maskwire's own loop and transaction.

peers.py presidio|flair|pass-through run --bootstrap-servers ... --dead-letter ...
peers.py presidio tag < messages.jsonl
"""

import json
import os
import signal
import string
import sys
import threading

import orjson

from maskwire.detect.spans import Span, merge
from maskwire.labels import our_label
from maskwire.logs import log_to_standard_error
from maskwire.records import Outcome, Route, Send, origin_headers
from maskwire.service import Service
from maskwire.settings.loading import load_settings
from maskwire.stream.probes import Probes
from maskwire.stream.topics import Cluster


def presidio():
    """Every default recognizer and no score threshold, in batches."""
    # These are imported if found, and would count against its memory and start-up.
    sys.modules["torch"] = sys.modules["transformers"] = None
    import tldextract
    from presidio_analyzer import AnalyzerEngine, BatchAnalyzerEngine
    from presidio_analyzer.nlp_engine import SpacyNlpEngine

    # Its e-mail check would fetch the list of domain endings; the bundled copy serves.
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    model = {"lang_code": "en", "model_name": os.environ.get("SPACY_MODEL") or "en_core_web_lg"}
    engine = BatchAnalyzerEngine(AnalyzerEngine(nlp_engine=SpacyNlpEngine([model])))

    def find(texts):
        results = engine.analyze_iterator(texts, "en", batch_size=64)
        return [
            merge(Span(r.start, r.end, our_label(r.entity_type, {}) or "IDENTIFIER") for r in found)
            for found in results
        ]

    return find


def flair():
    """The shape of Flair's stock English tagger. Its weights are random, so only its speed means anything."""
    from flair.data import Dictionary, Sentence
    from flair.embeddings import FlairEmbeddings, StackedEmbeddings
    from flair.models import LanguageModel, SequenceTagger

    characters, tags = Dictionary(), Dictionary(add_unk=False)
    for character in string.printable:
        characters.add_item(character)
    for tag in ("O", *(f"{position}-{label}" for label in ("PER", "LOC", "ORG", "MISC") for position in "SBEI")):
        tags.add_item(tag)
    directions = [FlairEmbeddings(LanguageModel(characters, forward, 2048, 1)) for forward in (True, False)]
    for index, embeddings in enumerate(directions):
        embeddings.name = f"characters-{index}"
    tagger = SequenceTagger(StackedEmbeddings(directions), tags, "ner", hidden_size=256).eval()

    def find(texts):
        sentences = [Sentence(text) for text in texts]
        tagger.predict(sentences, mini_batch_size=32)
        return [
            [Span(s.start_position, s.end_position, s.tag) for s in sentence.get_spans("ner")] for sentence in sentences
        ]

    return find


def pass_through():
    return lambda texts: [[] for _ in texts]


class PeerPipeline:
    def __init__(self, find, output):
        self._find = find
        self._output = output

    def process(self, records):
        events = [orjson.loads(record.value) for record in records]
        outcomes = []
        for record, event, spans in zip(records, events, self._find([event["text"] for event in events]), strict=True):
            for span in reversed(spans):
                event["text"] = f"{event['text'][: span.start]}<{span.label}>{event['text'][span.end :]}"
            send = Send(self._output, record.key, orjson.dumps(event), origin_headers(record))
            outcomes.append(Outcome(Route.PUBLISHED, [send]))
        return outcomes


def main(name, command, *flags):
    find = {"presidio": presidio, "flair": flair, "pass-through": pass_through}[name]()
    if command == "tag":
        for spans in find([json.loads(line)["text"] for line in sys.stdin]):
            print(json.dumps({"spans": [span[:3] for span in spans], "risk": 0, "route": "publish"}))
        return
    log_to_standard_error()
    settings = load_settings(flags={k[2:].replace("-", "_"): v for k, v in zip(flags[::2], flags[1::2], strict=True)})
    topics, stop = Cluster(settings).prepare(), threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    Service(settings, [PeerPipeline(find, topics[settings.output])], topics, stop).work(Probes(settings))


if __name__ == "__main__":
    main(*sys.argv[1:])
