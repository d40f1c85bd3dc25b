name: covledger verify
description: Run the tests, say whether the change is tested, and keep one comment on the pull request up to date.
inputs:
  args:
    description: More flags of `covledger verify`, such as `--no-mutants`.
    default: ""
  shard:
    description: Run only this part of the tests, such as `1/4`, and upload it for a later job with `merge`.
    default: ""
  merge:
    description: Give the verdict from the shards of this workflow run.
    default: "false"
  artifact:
    description: The start of the shards' artifact names. Give each sharded matrix of a workflow its own.
    default: covledger-shard
  shared-store:
    description: The team's store, such as `s3://bucket/covledger`. Pushes to the default branch write to it.
    default: ""
  comment:
    description: Whether to comment on the pull request, which needs the permission to write pull requests.
    default: "true"
  token:
    description: The token for the comment.
    default: ${{ github.token }}
  working-directory:
    description: The checkout.
    default: .
outputs:
  verdict:
    description: Such as `tested` or `untested`.
    value: ${{ steps.verify.outputs.verdict }}
  sarif:
    description: The path of the SARIF report.
    value: ${{ steps.verify.outputs.sarif }}
  junit:
    description: The path of the JUnit report.
    value: ${{ steps.verify.outputs.junit }}
runs:
  using: composite
  steps:
    # covledger gets a Python of its own, and the project's stays first on PATH.
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.13"
        update-environment: false
    - shell: bash
      env:
        OWN_PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$OWN_PYTHON" -m venv "$RUNNER_TEMP/covledger-venv"
        "$RUNNER_TEMP/covledger-venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH" "$GITHUB_ACTION_PATH/plugins/team"
    - if: inputs.merge == 'true'
      uses: actions/download-artifact@v8
      with:
        pattern: ${{ inputs.artifact }}-*
        path: ${{ runner.temp }}/covledger-shards
    - id: verify
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        COVLEDGER_ACTION_ARGS: ${{ inputs.args }}
        COVLEDGER_ACTION_SHARD: ${{ inputs.shard }}
        COVLEDGER_ACTION_MERGE: ${{ inputs.merge }}
        COVLEDGER_ACTION_STORE: ${{ inputs.shared-store }}
      run: '"$RUNNER_TEMP/covledger-venv/bin/python" "$GITHUB_ACTION_PATH/ci/github_verify.py"'
    - if: ${{ !cancelled() && steps.verify.outputs.shard != '' }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}-${{ steps.verify.outputs.shard }}
        path: ${{ runner.temp }}/covledger-shards/*.shard
        overwrite: true
    # The token is only in this step, so the tests never have it.
    - if: ${{ !cancelled() && inputs.comment == 'true' && inputs.shard == '' && steps.verify.outputs.markdown != '' && github.event.pull_request.number }}
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        MARKDOWN: ${{ steps.verify.outputs.markdown }}
      run: '"$RUNNER_TEMP/covledger-venv/bin/python" "$GITHUB_ACTION_PATH/ci/github_comment.py"'
