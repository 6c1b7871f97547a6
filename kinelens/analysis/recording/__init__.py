"""Several video files as one recording, and model scores along its time axis."""
