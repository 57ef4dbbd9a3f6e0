title: Smoke test on a running server
model: @MODEL@
serve:
  engine: endpoint
  urls: [@URL@]
  slots: 1 # cells in flight at once
  @KEY@
sampling: {temperature: 0.7, seed: 42}
limits: {turns: 20, wall_s: 900}
suites:
  smoke: {n: 3}
