name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: sudo apt-get update && sudo apt-get install -y apparmor-profiles bubblewrap nginx-light
      - name: Let bubblewrap make user namespaces
        run: |
          sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
          sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict
      - run: make lint test grade

  tour:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install --constraint bugkata/constraints.txt .
      - run: python .ci/tour.py verdicts.json
      - uses: actions/upload-artifact@v6
        with:
          name: verdicts-${{ matrix.os }}-${{ matrix.python }}
          path: verdicts.json

  same-verdicts:
    needs: tour
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v7
      - run: diff --from-file verdicts-ubuntu-latest-3.11/verdicts.json ./*/verdicts.json
