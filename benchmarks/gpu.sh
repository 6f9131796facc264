#!/usr/bin/env bash
# Runs the GPU tests and the GPU benchmark, with no download, and stops within eight minutes.
# Each result is saved as it comes, in benchmarks/results or in $SKMVC_RESULTS.
set -uo pipefail
cd "$(dirname "$0")/.."
export PYTHONPATH="$PWD${PYTHONPATH:+:$PYTHONPATH}"
python -c 'import torch; print(torch.cuda.get_device_name(), torch.__version__)' || exit 1
status=0
timeout 150 python -m pytest -q -m gpu tests || status=1
timeout 310 python benchmarks/performance.py --device cuda || status=1
exit $status
