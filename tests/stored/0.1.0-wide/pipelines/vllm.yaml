model: {path: weights, name: stand-in}
serve: {engine: vllm, binary: bin/vllm, slots: 2, args: [--tool-call-parser, hermes]}
sandbox: {docker: 'localhost/mmbt-test:9ea465194b87934e', memory_mb: 512, processes: 64}
suites: {boxed: {n: 1}}
