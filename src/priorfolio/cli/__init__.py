"""The `priorfolio` command. Nothing else prints."""
