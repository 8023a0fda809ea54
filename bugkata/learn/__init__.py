"""Workspaces name the plugin `bugkata.learn.time_limit` in their Makefile, so it stays here."""
