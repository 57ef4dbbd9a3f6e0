model: {name: stand-in}
serve: {engine: endpoint, urls: [http://127.0.0.1:42535/v1]}
suites: {port: {n: 1}}
