"""Clients with faults that a real broker cannot be made to show on cue."""

from confluent_kafka import KafkaException


class FaultyClient:
    """Records every call. A method that is named with a list of errors raises them, one a call."""

    def __init__(self, **faults):
        self.faults = faults
        self.calls = []

    def __getattr__(self, name):
        def call(*_, **__):
            self.calls.append(name.partition("_")[0])
            if fault := next(iter(self.faults.get(name, ())), None):
                self.faults[name] = self.faults[name][1:]
                raise fault if isinstance(fault, Exception) else KafkaException(fault)

        return call
