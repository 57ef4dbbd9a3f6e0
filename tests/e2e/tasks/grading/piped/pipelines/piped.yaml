model: {name: stand-in}
serve: {engine: endpoint, urls: [http://127.0.0.1:42157/v1]}
suites: {own: {n: 1}}
corrections: [piped]
