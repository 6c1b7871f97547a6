"""Discovery of labelled samples below a data root."""
