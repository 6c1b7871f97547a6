"""The browser app: a local HTTP API over a project directory. It never imports torch."""
