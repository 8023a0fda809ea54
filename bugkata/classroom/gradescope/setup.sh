#!/usr/bin/env bash
# Installs bubblewrap, and the bugkata in this zip with its dependencies in a virtual environment.
set -euo pipefail
root=$(cd "$(dirname "$0")" && pwd)
root=${root%/source}
[ -d "$root/source" ] || root=/autograder

make_environment() {
    for python in python3 python3.14 python3.13 python3.12 python3.11; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            "$python" -m venv --clear "$root/venv" && return
        fi
    done
    return 1
}

export DEBIAN_FRONTEND=noninteractive
# Whether the container lets bubblewrap work is found out when a submission is marked.
if ! command -v bwrap >/dev/null; then
    { apt-get update && apt-get install -y bubblewrap; } ||
        echo "Warning: bubblewrap could not be installed, so learners' code will keep the network." >&2
fi
if ! make_environment; then
    apt-get update
    apt-get install -y python3.11-venv || apt-get install -y python3-venv
    make_environment || { echo "bugkata needs Python 3.11. Choose a newer base image." >&2; exit 1; }
fi
python=$root/venv/bin/python
"$python" -m pip install --quiet -r "$root/source/requirements.txt"
packages=$("$python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
cp -R "$root/source/bugkata" "$packages/"
"$python" -m compileall -q "$packages/bugkata"
chmod -R a+rX "$root/venv"
# Learners' code runs as another user, who may not read the bugs.
chmod -R go-rwx "$root/source"
"$python" -m bugkata --version
