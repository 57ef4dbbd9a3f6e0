//! Measuring and grading: the graph, the agent, the sandbox and the files that users write.

mod graph;
