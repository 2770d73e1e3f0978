"""The neural method: decoding, scoring and the pipeline."""
