"""From target weights to orders that can be sent."""
