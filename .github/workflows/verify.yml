name: verify
on: [push, pull_request]
permissions:
  contents: read
jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      # The version is this commit's own.
      - run: cargo install --locked --path .
      - run: mmbt verify --strict
