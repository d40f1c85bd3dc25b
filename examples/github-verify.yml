# .github/workflows/verify.yml, for a Python project in four shards. Put covledger's repository in the place of OWNER/covledger.
# Without shards, keep only the second job, and drop its `needs`, `if` and `merge`.
name: Verify
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
env:
  COVLEDGER_SHARED_STORE: ${{ vars.COVLEDGER_SHARED_STORE }}  # optional, with its credentials
jobs:
  shard:
    runs-on: ubuntu-latest
    continue-on-error: true  # the merge decides
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0  # the merge base must be in the clone
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: python -m venv .venv && .venv/bin/pip install --editable . pytest
      - uses: OWNER/covledger@main
        with:
          shard: ${{ matrix.shard }}/4
  verify:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      pull-requests: write
      security-events: write
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: python -m venv .venv && .venv/bin/pip install --editable . pytest
      - id: covledger
        uses: OWNER/covledger@main
        with:
          merge: true
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && steps.covledger.outputs.sarif != '' }}
        with:
          sarif_file: ${{ steps.covledger.outputs.sarif }}
