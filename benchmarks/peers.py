"""What Maskwire is compared with, behind Maskwire's own loop and transaction.

peers.py presidio|flair|privacy-filter|pass-through run --bootstrap-servers ... --dead-letter ...
peers.py presidio|privacy-filter tag < messages.jsonl
"""

import json
import os
import string
import sys

import orjson

from maskwire.core.labels import our_label
from maskwire.core.records import Outcome, Route, Send
from maskwire.core.spans import Span, merge
from maskwire.kafka.clients import Clients
from maskwire.kafka.cluster import Cluster
from maskwire.pipeline.formats.headers import origin_headers
from maskwire.service.probes import Probes
from maskwire.service.topics import prepare_topics
from maskwire.service.wiring import Wiring
from maskwire.service.worker import work
from maskwire.settings.loading import load_settings
from maskwire.support.logs import log_to_standard_error
from maskwire.support.threads import stop_on_signal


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


def privacy_filter():
    """OpenAI's, as its card shows. It needs transformers 5, and so an environment of its own."""
    from transformers import pipeline

    # Its own bfloat16 is slow on a processor without it.
    classifier = pipeline("token-classification", "openai/privacy-filter", dtype="float32", device="cpu")
    labels = {"person": "PERSON", "address": "LOCATION", "date": "DATE", "email": "EMAIL", "phone": "PHONE"}
    labels |= {"url": "URL", "secret": "SECRET", "account_number": "IDENTIFIER"}

    def spans_of(text, entities):
        """The pipeline begins an entity at the space before it, and gives its last piece apart."""
        spans = []
        for entity in entities:
            start, end, label = entity["start"], entity["end"], labels[entity["entity_group"].removeprefix("private_")]
            if spans and (spans[-1].end, spans[-1].label) == (start, label):
                start = spans.pop().start
            spans.append(Span(end - len(text[start:end].lstrip()), end, label))
        return merge(span for span in spans if span.start < span.end)

    return lambda texts: list(map(spans_of, texts, classifier(texts, aggregation_strategy="simple")))


def pass_through():
    return lambda texts: [[] for _ in texts]


class PeerPipeline:
    model = "peer"

    def __init__(self, find, output):
        self._find = find
        self._output = output

    def update_wordings(self, updates):
        """The peers know no wordings."""

    def turns(self, records):
        """Nor conversations."""
        return [None] * len(records)

    def process(self, records):
        events = [orjson.loads(record.value) for record in records]
        outcomes = []
        for record, event, spans in zip(records, events, self._find([event["text"] for event in events]), strict=True):
            for span in reversed(spans):
                event["text"] = f"{event['text'][: span.start]}<{span.label}>{event['text'][span.end :]}"
            partition = self._output.partition_for(record.key, record)
            send = Send(self._output, record.key, orjson.dumps(event), origin_headers(record), partition)
            outcomes.append(Outcome(Route.PUBLISHED, [send]))
        return outcomes


def main(name, command, *flags):
    peers = {"presidio": presidio, "flair": flair, "privacy-filter": privacy_filter, "pass-through": pass_through}
    find = peers[name]()
    if command == "tag":
        for spans in find([json.loads(line)["text"] for line in sys.stdin]):
            print(json.dumps({"spans": [span[:3] for span in spans], "risk": 0, "route": "publish"}))
        return
    log_to_standard_error()
    settings = load_settings(flags={k[2:].replace("-", "_"): v for k, v in zip(flags[::2], flags[1::2], strict=True)})
    cluster = Cluster(Clients.of(settings))
    topics = prepare_topics(cluster, settings, settings.state)
    pipeline = PeerPipeline(find, topics[settings.output])
    work(Wiring(settings, cluster, topics, [pipeline], stop_on_signal()), Probes(settings))


if __name__ == "__main__":
    main(*sys.argv[1:])
