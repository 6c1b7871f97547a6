"""The weights that `starter:NAME` names, each beside its model card."""
