//! Serving like an operator: production, replicas, probes, speed, topology and GPUs.
