# .github/workflows/test-gap.yml, for a Python project. Set the repository variable COVLEDGER_SOURCE to git+<covledger's URL>.
name: Test gap
on: pull_request
permissions:
  actions: read
  contents: read
  security-events: write
jobs:
  test-gap:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0  # the merge base must be in the clone
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: pip install --editable . pytest pytest-cov && pipx install "$COVLEDGER_SOURCE"
        env:
          COVLEDGER_SOURCE: ${{ vars.COVLEDGER_SOURCE }}
      - run: pytest --cov --cov-branch --cov-report=xml
      - run: covledger check --markdown >> "$GITHUB_STEP_SUMMARY"
      - run: covledger gate --fail-under 90 --github --sarif-out test-gap.sarif
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && hashFiles('test-gap.sarif') != '' }}
        with:
          sarif_file: test-gap.sarif
