model: {name: stand-in}
serve:
  engine: command
  command: ./serve --cache /home/alice/cache --port {port}
  files: [/home/alice/tools.jinja]
  env: {MODELS: /home/alice/models}
  operational_args: [--log-file, /home/alice/server.log]
warmup: []
notes: Measured in /home/alice/private.
suites: {other: {n: 1}}
