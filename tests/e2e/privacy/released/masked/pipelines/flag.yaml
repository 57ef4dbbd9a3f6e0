model: {name: stand-in}
serve: {engine: command, command: "./serve --port {port}", operational_args: [--api-key, ollama]}
warmup: []
suites: {own: {n: 1}}
