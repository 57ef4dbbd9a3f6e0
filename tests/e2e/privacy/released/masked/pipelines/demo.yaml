model: {name: stand-in}
serve: {engine: command, command: "./serve --port {port}", api_key_env: SERVER_KEY}
warmup: []
suites: {own: {n: 1}}
