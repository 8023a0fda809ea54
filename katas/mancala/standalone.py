"""The entry point of bin/mancala, which needs no bugkata."""

import argparse
import importlib

from katas.mancala import game


def main() -> None:
    parser = argparse.ArgumentParser(description="Mancala for two players at one console.")
    parser.add_argument("--buggy", action="store_true", help="play on the buggy board")
    folder = "buggy" if parser.parse_args().buggy else "fixed"
    game.main(importlib.import_module(f"{folder}.mancala"))
