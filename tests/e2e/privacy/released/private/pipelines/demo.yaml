model: {name: stand-in}
serve:
  engine: command
  command: ./serve --cache /home/alice/cache --port {port}
  args: [--rpc, "10.0.0.5:50052"]
  env: {MODELS: /home/alice/models}
  operational_args: [--log-file, /home/alice/server.log]
warmup: []
notes: Measured in /home/alice/private.
suites: {own: {cohorts: [1, 2]}}
