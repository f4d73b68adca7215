"""Neural taggers, behind the protocol in `protocol.py`."""
