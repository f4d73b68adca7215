"""From text to spans and risk."""
