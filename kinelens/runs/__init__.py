"""The checkpoint format, its migrations, configs and run directories."""
