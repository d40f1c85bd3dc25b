# Jobs to extend; docs/ci.md has an example. Set COVLEDGER_SOURCE to git+<covledger's URL>.
# The image needs git and Python 3.11 or later. Install the project in `before_script`.
.covledger:
  variables:
    GIT_DEPTH: "0"  # the merge base must be in the clone
    COVLEDGER_OUT: covledger-reports
  script:
    - python3 -m venv /tmp/covledger
    - /tmp/covledger/bin/pip install --quiet "$COVLEDGER_SOURCE" "$COVLEDGER_SOURCE#subdirectory=plugins/team"
    - git fetch --quiet origin "+refs/heads/$CI_DEFAULT_BRANCH:refs/remotes/origin/$CI_DEFAULT_BRANCH"
    - git remote set-head origin "$CI_DEFAULT_BRANCH"
    - |
      case "$COVLEDGER_MODE" in
        shard) mode="--shard=${CI_NODE_INDEX:-1}/$CI_NODE_TOTAL" ;;
        merge) mode=--merge ;;
        *) if [ -n "$CI_MERGE_REQUEST_IID" ]; then mode=; else mode=--full; fi ;;
      esac
    - >-
      /tmp/covledger/bin/covledger verify $mode $COVLEDGER_ARGS
      --junit-out "$COVLEDGER_OUT/junit.xml" --code-quality-out "$COVLEDGER_OUT/code-quality.json"

.covledger-verify:
  extends: .covledger
  artifacts:
    when: always
    reports:
      junit: $COVLEDGER_OUT/junit.xml
      codequality: $COVLEDGER_OUT/code-quality.json

.covledger-shard:
  extends: .covledger
  variables:
    COVLEDGER_MODE: shard
  # A test may fail only for running apart from the rest. The merge decides, and a missing shard fails it.
  allow_failure: true
  artifacts:
    when: always
    expire_in: 1 day
    paths: [covledger-shards/*.shard]

.covledger-merge:
  extends: .covledger-verify
  variables:
    COVLEDGER_MODE: merge
