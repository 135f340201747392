#!/usr/bin/env bash
# Checks the workflows, the shell scripts and the Python code.
source "$(dirname "$0")/common.sh"

need_conda lint actionlint shellcheck
need_python ruff 'ruff==0.17.8'

actionlint .github/workflows/*.yml
shellcheck --external-sources --source-path=SCRIPTDIR .ci/run ci/*.sh .clusterfuzzlite/build.sh
ruff check --no-cache
ruff format --no-cache --check
