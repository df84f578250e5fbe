"""The plain-word languages of views and limits."""
