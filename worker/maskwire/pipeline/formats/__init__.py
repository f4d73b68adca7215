"""The records that Maskwire stores in Kafka, written and read. `docs/records.md` describes them."""
