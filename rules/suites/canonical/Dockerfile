# What this suite and smoke need, for `sandbox: {docker: mmbt-suites}` or `{podman: ...}`:
#   docker build --tag mmbt-suites rules/suites/canonical
# A campaign pins the built image by its id, so keep the image to run that campaign again.
ARG BASE=debian:bookworm-slim
FROM ${BASE}
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bash diffutils git procps python3 \
    && rm -rf /var/lib/apt/lists/*
