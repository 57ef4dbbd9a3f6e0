title: @TITLE@
model: @MODEL@
serve:
  engine: endpoint
  urls: [@URL@]
  slots: 1 # cells in flight at once
  @KEY@
sampling: {temperature: 0.7, seed: 42}
