name: verify
on: [push, pull_request]
permissions:
  contents: read
jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        id: cache
        with:
          path: ~/.cargo/bin/mmbt
          key: mmbt-@COMMIT@
      # The source of the mmbt that wrote this file. For a later mmbt, change the commit here and in the key above.
      - if: steps.cache.outputs.cache-hit != 'true'
        run: cargo install --locked --git '@REPOSITORY@' --rev @COMMIT@
      # Evidence that is kept out of git comes from `public_url` in remote.yaml. With none, this does nothing.
      - run: mmbt pull
      - run: mmbt verify
